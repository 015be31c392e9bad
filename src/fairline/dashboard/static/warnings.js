// Warnings on every page that what it shows may be out of date.

import * as format from "./format.js";
import { html, nothing } from "./html.js";
import { choose, isLive, route, server, wallTime } from "./state.js";

const feeds = () => Object.entries(server.pulse?.health?.feeds ?? {});
const failingTargets = () => Object.entries(server.pulse?.health?.notifications ?? {}).filter(([, each]) => each.state === "failing");

/** Seconds since a live server last heard of any price. */
export const pricesAge = () => (server.link === "open" ? format.secondsBetween(server.span?.confirmed, wallTime()) : null);

/** Its recordings have been played, and nothing else is sending. */
export const hasEnded = () =>
  feeds().some(([, feed]) => feed.state === "finished") && feeds().every(([, feed]) => feed.state === "finished" || (feed.kind === "http" && !feed.ticks));

function feedFault([name, feed]) {
  const fault = (what, why) => [html`<strong>Feed ${name} ${what}:</strong> ${why}`];
  if (feed.state === "down") return fault("is down", feed.detail);
  if (feed.state === "connecting" && feed.detail) return fault("is failing", feed.detail);
  if (feed.failing_requests) return fault("is failing", `${feed.failing_requests} of its requests. Some prices are not being renewed.`);
  if (feed.why_refused) return fault("is being refused", `${feed.why_refused}.`);
  if (server.pulse.refused.includes(name)) return fault("is being refused", html`its last message could not be read. <a href="#/feeds">See why</a>.`);
  const isSilent = feed.ticks && feed.state !== "finished" && feed.silent_seconds > (server.span?.stale_seconds ?? Infinity);
  return isSilent ? fault("is silent", `nothing for ${format.duration(feed.silent_seconds)}.`) : [];
}

function nextPoll(age) {
  const wait = Math.min(...feeds().map(([, feed]) => (feed.state === "up" && feed.poll_seconds) || Infinity)) - age;
  return wait > 0 && wait < Infinity ? ` The next poll is in about ${format.duration(wait)}.` : "";
}

/** Why "no alerts" might not mean "no edge". */
export function priceFaults() {
  const [faults, age] = [feeds().flatMap(feedFault), pricesAge()];
  if (age === null || hasEnded() || !(faults.length || age > server.span.stale_seconds)) return faults;
  const lead = age > server.span.expiry_seconds ? "Every price has expired." : "Prices may be out of date.";
  return [...faults, html`<strong>${lead}</strong> The last came ${format.duration(age)} ago.${nextPoll(age)}`];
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
  const compiling = health?.status === "starting" ? " The first start compiles the kernel, which takes about a minute." : "";
  return html`${health?.detail ? warn(`No ticks are being taken: ${health.detail}.${compiling}`) : nothing}
    ${priceFaults().map(warn)}
    ${failingTargets().map(([name, target]) => warn(html`<strong>Notifications are not reaching ${name}:</strong> ${target.detail}`))}
    ${hasEnded() ? html`<p class="banner">The recording has ended, and no more prices will come. Use the slider to look back.</p>` : nothing}
    ${usesMoment && isLive() && Date.parse(at)
      ? html`<p class="banner">Showing ${format.when(at)}, not the present.
          <button @click=${() => choose({ at: "" })}>Back to live</button></p>`
      : nothing}`;
}
