import { key, seriesColour } from "../chart.js";
import * as format from "../format.js";
import { html, nothing } from "../html.js";
import { momentControl } from "../moment.js";
import { empty, panel, select, table, tabs } from "../parts.js";
import { choose, withQuery } from "../state.js";
import { evidencePanel } from "./evidence.js";
import { commonLine, lineChart, priceChart, timeline } from "./history.js";
import { AFTERWARDS, BET, OFFER } from "./slips.js";

export const usesMoment = true;
export const hasCharts = true;
export const title = (data) => (data.event ? format.eventName(data.event.event) : "Event");

export function topics({ event, market, subject, outcome, at }, data) {
  const history = { event: withQuery("event", { event, market, subject, outcome }) };
  const chosen = market && outcome ? { market, subject, outcome } : data.event?.chosen;
  if (!chosen) return history;
  const bet = { market: chosen.market, subject: chosen.subject, outcome: chosen.outcome };
  return { ...history, evidence: withQuery("evidence", { event, ...bet, at }) };
}

const STEAM = [
  { title: "When", text: true, cell: (steam) => format.when(steam.ts) },
  { title: "On", text: true, cell: (steam) => steam.outcome },
  { title: "Books", hint: "Independent books that moved", cell: (steam) => steam.independent_books },
  { title: "Led by", text: true, name: "wrap", cell: (steam) => steam.leaders.join(", ") },
  { title: "Followed by", text: true, name: "wrap", cell: (steam) => steam.followers.join(", ") },
];

function heading({ event }) {
  const score = event.home_score === null ? "" : `final ${event.home_score}–${event.away_score}`;
  const facts = [format.words(event.sport), event.start_time && format.when(event.start_time), score];
  return html`<h1>${format.eventName(event)} <small>${facts.filter(Boolean).join(" · ")}</small></h1>`;
}

function toolbar(data, { line, showsPlay }) {
  const { lines, moments } = timeline(data);
  const { market, subject, outcome } = data.chosen;
  const markets = data.markets.map(([key, of, name]) => [JSON.stringify([key, of]), format.capital(name)]);
  const chooseMarket = (value) => {
    const [market, subject] = JSON.parse(value);
    choose({ market, subject, outcome: "", line: "" });
  };
  const lineOptions = lines.map((value) => [String(value), `Line ${format.line(value, outcome)}`]);
  const [first, last] = [moments[0], moments.at(-1)].map((moment) => 1000 * moment?.t);
  const start = Date.parse(data.event.start_time);
  const hasPlay = first < start && start <= last;
  const togglePlay = () => choose({ play: showsPlay ? "no" : "yes" });
  return html`<div class="toolbar">
    ${tabs("Market", markets, JSON.stringify([market, subject]), chooseMarket)}
    ${tabs("Outcome", data.outcomes, outcome, (value) => choose({ market, subject, outcome: value, line: "" }))}
    ${line === null ? nothing : select("Line", lineOptions, String(line), (value) => choose({ line: value }))}
    ${hasPlay ? html`<button aria-pressed=${showsPlay} @click=${togglePlay}>In play</button>` : nothing}
    ${momentControl({ first, last, ...(hasPlay && { usual: start, label: "Close" }) })}
  </div>`;
}

/** The charts' legend, with each book's offer at the moment. Pressing a book picks out its curve. */
function offers(data, { line, focus }, time) {
  const { books, moments } = timeline(data);
  const moment = moments.findLast((moment) => 1000 * moment.t <= time + 1);
  const offer = (book, place) => {
    const held = moment?.held.get(book) ?? new Map();
    const [at, price] = held.has(line) ? [null, held.get(line)] : ([...held][0] ?? []);
    return html`<button aria-pressed=${book === focus} @click=${() => choose({ focus: book === focus ? "" : book })}>
      ${key(seriesColour(place), book)} <small>${format.line(at, data.chosen.outcome)}</small> <b>${format.price(price)}</b>
    </button>`;
  };
  return html`<div class="offers">${books.map(offer)}</div>`;
}

function charts(data, shown, time) {
  if (!timeline(data).moments.length) return panel("Price", empty("No book has offered a price to back this outcome"));
  const title = shown.line === null ? "Price" : `Price at ${format.line(shown.line, data.chosen.outcome)}`;
  const help = "Click for a moment, drag to zoom, double-click to zoom out";
  return html`${shown.line === null ? nothing : panel("Line", lineChart(data, shown))}
    ${panel(title, html`${priceChart(data, shown)} ${offers(data, shown, time)}`, help)}`;
}

export function draw({ event: data, evidence }, params, errors) {
  const history = timeline(data);
  const chosenTime = Date.parse(params.at) || null;
  // With no moment chosen, the belief is the last before the start, and so is everything beside it.
  const time = chosenTime ?? (Date.parse(data.event.start_time) - 2 || Infinity);
  const line = history.lines.find((line) => String(line) === params.line) ?? commonLine(history, time);
  const showsPlay = params.play ? params.play === "yes" : time > Date.parse(data.event.start_time);
  const shown = { line, focus: params.focus, time: chosenTime, showsPlay };
  const names = new Map(data.outcomes);
  const steam = data.steam.map((steam) => ({ ...steam, outcome: names.get(steam.outcome) }));
  const alerts = data.alerts.length
    ? table([BET, ...OFFER, ...AFTERWARDS], data.alerts, { key: (alert) => alert.alert_id, name: "slips" })
    : empty("No price in this market has beaten the fair line");
  return html`${heading(data)} ${toolbar(data, shown)}
    <div class="split">
      <div>${charts(data, shown, time)}</div>
      <div>${evidencePanel(evidence, errors.evidence, line)}</div>
    </div>
    ${panel("Alerts", alerts, "In this market")}
    ${panel("Steam", steam.length ? table(STEAM, steam, { name: "steam" }) : empty("No books have moved together"))}`;
}
