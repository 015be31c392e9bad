// What surrounds every page: navigation and preferences.

import * as format from "./format.js";
import { html, nothing } from "./html.js";
import { giveToken } from "./link.js";
import { select } from "./parts.js";
import { isLive, menuHref, prefer, preferences, server } from "./state.js";
import { hasEnded, priceFaults, pricesAge } from "./warnings.js";

export const MENU = {
  alerts: "Alerts",
  board: "Odds board",
  arbitrages: "Arbitrages",
  books: "Books",
  performance: "Performance",
  sql: "SQL",
  feeds: "Feeds",
  bets: "My bets",
};
export const PRICE_FORMATS = ["decimal", "american", "fractional"];
export const THEMES = ["auto", "light", "dark"];

function status() {
  if (server.link !== "open") return server.link === "lost" ? ["bad", "Offline"] : ["", "Not connected"];
  if (!isLive()) return ["", "Stored"];
  if (server.pulse.health.status !== "ok") return ["warn", format.capital(server.pulse.health.status)];
  if (hasEnded()) return ["", "Ended"];
  if (priceFaults().length) return ["warn", "Stale"];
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
    ${pricesAge() === null ? nothing : html`<small class="heard">last price ${format.duration(pricesAge())} ago</small>`}
    ${menu("prices", "Price format", PRICE_FORMATS)} ${menu("theme", "Theme", THEMES)}
  </header>`;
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
    <span class="keys"><kbd>1</kbd>–<kbd>${Object.keys(MENU).length}</kbd> pages <kbd>/</kbd> search <kbd>j</kbd><kbd>k</kbd> rows
      <kbd>p</kbd> prices <kbd>t</kbd> theme</span>
  </footer>`;
