// What surrounds every page: navigation, preferences, and warnings that the page may be out of date.

import * as format from "./format.js";
import { html, nothing } from "./html.js";
import { giveToken } from "./link.js";
import { select } from "./parts.js";
import { choose, isLive, menuHref, prefer, preferences, route, server } from "./state.js";

export const MENU = {
  alerts: "Alerts",
  board: "Odds board",
  books: "Books",
  performance: "Performance",
  sql: "SQL",
  feeds: "Feeds",
};
export const PRICE_FORMATS = ["decimal", "american", "fractional"];
export const THEMES = ["auto", "light", "dark"];

const deadFeeds = () => Object.entries(server.pulse?.health?.feeds ?? {}).filter(([, feed]) => feed.state === "down");
const failingTargets = () => Object.entries(server.pulse?.health?.notifications ?? {}).filter(([, each]) => each.state === "failing");

function status() {
  if (server.link !== "open") return server.link === "lost" ? ["bad", "Offline"] : ["", "Not connected"];
  if (!isLive()) return ["", "Stored"];
  if (server.pulse.health.status !== "ok") return ["warn", format.capital(server.pulse.health.status)];
  return ["good", server.span && !server.span.is_current ? "Replaying" : "Live"];
}

export function header(page) {
  const [tone, state] = status();
  const current = page === "event" ? "board" : page;
  const link = ([name, title], place) =>
    html`<a href=${menuHref(name)} title="Key: ${place + 1}" aria-current=${name === current ? "page" : nothing}>${title}</a>`;
  const menu = (name, label, values, suffix = "") =>
    select(label, values.map((value) => [value, format.capital(value) + suffix]), preferences[name], (value) =>
      prefer({ [name]: value }),
    );
  return html`<header class="top">
    <a class="brand" href="#/alerts"><img src=${import.meta.resolve("./icon.svg")} alt="" width="18" height="18">fairline</a>
    <nav aria-label="Pages">${Object.entries(MENU).map(link)}</nav>
    <span class="state ${tone}" id="state" role="status" title=${server.pulse?.db ?? ""}>${state}</span>
    ${menu("prices", "Price format", PRICE_FORMATS)} ${menu("theme", "Theme", THEMES)}
  </header>`;
}

export function warnings(usesMoment) {
  if (server.link === "lost") {
    const since = server.heard ? ` at ${format.clock(server.heard)}` : "";
    return html`<p class="banner bad" role="alert">
      <strong>Connection lost${since}.</strong> Prices shown may have gone. Trying again…
    </p>`;
  }
  const warn = (text) => html`<p class="banner warn" role="alert">${text}</p>`;
  const [health, { at }] = [server.pulse?.health, route().params];
  return html`${health?.detail ? warn(`No ticks are being taken: ${health.detail}.`) : nothing}
    ${deadFeeds().map(([name, feed]) => warn(html`<strong>Feed ${name} is down:</strong> ${feed.detail}`))}
    ${failingTargets().map(([name, target]) => warn(html`<strong>Notifications are not reaching ${name}:</strong> ${target.detail}`))}
    ${usesMoment && isLive() && Date.parse(at)
      ? html`<p class="banner">Showing ${format.when(at)}, not the present.
          <button @click=${() => choose({ at: "" })}>Back to live</button></p>`
      : nothing}`;
}

export function tokenForm() {
  const submit = (event) => {
    event.preventDefault();
    giveToken(event.target.elements.token.value);
  };
  return html`<form class="empty" @submit=${submit}>
    <strong>${sessionStorage.token ? "That token was refused" : "This server needs its token"}</strong>
    <p>It is <code>FAIRLINE_TOKEN</code>, or else in the <code>.token</code> file beside the database.</p>
    <input id="token" type="password" aria-label="Token" autocomplete="current-password" required autofocus>
    <button class="primary">Open</button>
  </form>`;
}

let timeZone;

export const footer = () =>
  html`<footer>
    <span>${server.pulse?.db} · times in ${(timeZone ??= Intl.DateTimeFormat().resolvedOptions().timeZone)}</span>
    <span class="keys"><kbd>1</kbd>–<kbd>6</kbd> pages <kbd>/</kbd> search <kbd>j</kbd><kbd>k</kbd> rows
      <kbd>p</kbd> prices <kbd>t</kbd> theme</span>
  </footer>`;
