// The columns of a table of alerts.

import * as format from "../format.js";
import { html, nothing } from "../html.js";
import { age, layTag, signed } from "../parts.js";
import { href, shownTime } from "../state.js";

function bet(alert) {
  const { event_id: event, market, subject, outcome, line } = alert;
  const place = href("event", { event, market, subject, outcome, line, ...(alert.is_open ? { play: alert.in_play ? "yes" : "" } : { at: alert.ts }) });
  return html`<a href=${place} title="The evidence for it">${layTag(alert)} <b>${alert.pick}</b></a>
    <span class="quiet">${alert.market_name}</span>`;
}

const event = (alert) =>
  html`${format.eventName(alert)} <span class="quiet">${alert.start_time ? format.when(alert.start_time) : ""}</span>`;

function book({ book: key, url }) {
  const name = format.book(key);
  return /^https?:\/\//i.test(url) ? html`<a href=${url} target="_blank" rel="noreferrer" title="Open the bet slip">${name} ↗</a>` : name;
}

const fair = (alert) =>
  html`${format.fairPrice(alert.fair_prob)}
    <small>${format.fairPrice(alert.fair_hi)} to ${format.fairPrice(alert.fair_lo)}</small>`;

const limit = (alert) =>
  alert.side === "lay" ? `≤ ${format.price(alert.limit, Math.floor)}` : format.price(alert.limit, Math.ceil);

/** An open alert has its present figures, and beside them any that were different when it fired. */
const changing = (name, write) => (alert) => {
  const [now, then] = [write(alert[name]), write(alert[`fired_${name}`] ?? alert[name])];
  return html`${now} ${then === now ? nothing : html`<small>was ${then}</small>`}`;
};
const [price, edge] = [changing("price", format.price), changing("edge", format.gain)];

/** An exchange asks for the backer's stake, and `amount` is what the layer can lose. */
function stake({ side, amount, price, stake, stake_reason, is_reduced }) {
  const reason = is_reduced ? "Reduced, since the edge has shrunk" : stake_reason;
  const [entered, note] = side === "lay" ? [amount / (price - 1), `liability ${format.money(amount)}`] : [amount, format.percent(stake)];
  return html`${amount ? html`${format.money(entered)} <small>${note}</small>` : "No stake"}
    ${reason ? html`<small class="reason">${reason}</small>` : nothing}`;
}

const sinceFired = (alert) =>
  alert.is_dying ? html`<span class="tag bad">Gone</span>` : format.duration(format.secondsBetween(alert.ts, shownTime()));

export const BET = { title: "Bet", name: "bet", text: true, cell: bet };
export const EVENT = { title: "Event", name: "event", text: true, sort: "start_time", cell: event };
export const OFFER = [
  { title: "Book", name: "book", text: true, sort: "book", cell: book },
  { title: "Price", name: "price", sort: "price", cell: price },
  { title: "Fair", name: "fair", hint: "The fair price, and its 90% interval", cell: fair },
  { title: "Edge", name: "edge", sort: "edge", hint: "Expected return per unit staked", cell: edge },
];
export const TO_TAKE = [
  {
    title: "Real",
    name: "real",
    sort: "prob_edge",
    hint: "The chance that the edge is real",
    cell: (alert) => (alert.prob_edge > 0.99 ? ">99%" : format.percent(alert.prob_edge, 0)),
  },
  { title: "Take to", name: "limit", hint: "The worst price that is still worth taking", cell: limit },
  { title: "Stake", name: "stake", sort: "amount", hint: "In money, and as a share of the bankroll", cell: stake },
  { title: "Confirmed", name: "confirmed", hint: "How long ago the book last sent this price", cell: (a) => age(a.confirmed) },
  { title: "Age", name: "age", sort: "ts", isReversed: true, hint: "Since the alert fired", cell: sinceFired },
];
export const AFTERWARDS = [
  { title: "Fired", name: "fired", sort: "ts", cell: (alert) => format.when(alert.ts) },
  {
    title: "Lasted",
    name: "lasted",
    cell: (alert) => (alert.closed_ts ? format.duration(format.secondsBetween(alert.ts, alert.closed_ts)) : "open"),
  },
  { title: "CLV", name: "clv", hint: "The edge by the closing fair price", cell: (alert) => signed(alert.clv) },
  { title: "Result", name: "result", cell: (alert) => format.words(alert.result) || format.NONE },
];
