import * as format from "../format.js";
import { html } from "../html.js";
import { empty, panel, table } from "../parts.js";
import { server } from "../state.js";

export const topics = () => ({ feeds: "feeds" });

const TONES = { up: "good", down: "bad", connecting: "warn", ok: "good", failing: "bad" };
const COUNTS = ["messages", "ticks", "rejects", "failures"];

const text = (title, cell, name) => ({ title, text: true, name, cell });
const lag = (seconds) => (Math.abs(seconds ?? 1) < 1 ? `${Math.round(1000 * seconds)} ms` : format.duration(seconds));

const STATE = text("State", (row) => html`<span class="state ${TONES[row.state] ?? ""}">${row.state}</span>`);
const DETAIL = text("Detail", (row) => row.detail || format.NONE, "wrap");
const counted = (name) => ({ title: format.capital(name), cell: (row) => format.count(row[name]) });
const named = (rows) => Object.entries(rows).map(([name, row]) => ({ ...row, name }));

const FEEDS = [
  text("Feed", (feed) => html`<b>${feed.name}</b> <small>${feed.kind}</small>`),
  STATE,
  { title: "Silent for", cell: (feed) => format.duration(feed.silent_seconds) },
  { title: "Credits left", cell: (feed) => format.count(feed.credits_left) },
  ...COUNTS.map(counted),
  DETAIL,
];
const TARGETS = [text("Target", (target) => html`<b>${target.name}</b>`), STATE, counted("sent"), counted("failures"), DETAIL];
const UNSEEN = [text("In the settings", (row) => row.book), text("Nearest key seen", (row) => row.nearest_seen)];
const DELAYS = [
  text("Source", (row) => row.feed),
  { title: "Latest price", cell: (row) => format.when(row.latest) },
  { title: "Lag", hint: "The median time from a price's own timestamp to its receipt", cell: (row) => lag(row.delay_seconds) },
];
const REASONS = [
  text("Reason", (row) => row.reason),
  { title: "Rejects", cell: (row) => format.count(row.count) },
  { title: "Latest", cell: (row) => format.when(row.latest) },
];
const REJECTS = [
  text("When", (row) => format.when(row.ts)),
  text("Source", (row) => row.source),
  text("Reason", (row) => row.reason),
  text("Detail", (row) => row.detail, "wrap"),
];

function running({ health }) {
  if (!health) {
    return panel("Feeds", empty("No feed is running", html`This is a stored database. <code>fairline run</code> tracks live feeds.`));
  }
  const targets = named(health.notifications);
  const note = `The queue is ${lag(health.lag_seconds)} behind. Counts are since the daemon started`;
  return html`${panel("Feeds", table(FEEDS, named(health.feeds), { name: "feeds" }), note)}
    ${targets.length ? panel("Notifications", table(TARGETS, targets, { name: "targets" })) : ""}
    ${health.unseen_books.length ? panel("Books never seen", table(UNSEEN, health.unseen_books, { name: "unseen" })) : ""}`;
}

export function draw({ feeds: { delays, reasons, rejects } }) {
  const filled = (columns, rows, name, otherwise) => (rows.length ? table(columns, rows, { name }) : empty(otherwise));
  return html`${running(server.pulse)}
    <div class="halves">
      ${panel("Lag", filled(DELAYS, delays, "delays", "No price has arrived"), "Over the latest changes")}
      ${panel("Rejects by reason", filled(REASONS, reasons, "reasons", "Nothing has been refused"))}
    </div>
    ${rejects.length ? panel("Latest rejects", table(REJECTS, rejects, { name: "rejects" })) : ""}`;
}
