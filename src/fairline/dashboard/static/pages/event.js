import { key, seriesColour } from "../chart.js";
import * as format from "../format.js";
import { html, nothing } from "../html.js";
import { momentControl } from "../moment.js";
import { empty, panel, select, table, tabs } from "../parts.js";
import { choose, shownTime, withQuery } from "../state.js";
import { evidencePanel } from "./evidence.js";
import { commonLine, lineChart, priceChart, sourceOf, timeline } from "./history.js";
import { calculatorPanel, ladderPanel } from "./lines.js";
import { AFTERWARDS, BET, OFFER } from "./slips.js";

export const usesMoment = true;
export const hasCharts = true;
export const title = (data) => (data.event ? format.eventName(data.event.event) : "Event");

/** With no moment chosen, the page shows the last before the start, or the present once In play is pressed. */
function shownBy(params, data) {
  const [history, start] = [timeline(data), Date.parse(data.event.start_time)];
  const time = Date.parse(params.at) || null;
  const showsPlay = params.play ? params.play === "yes" : (time ?? 1000 * history.moments[0]?.t) >= start;
  const moment = time ?? ((!showsPlay && start - 2) || Infinity);
  const line = history.lines.find((line) => String(line) === params.line) ?? commonLine(history, moment);
  return { line, focus: params.focus, time, showsPlay, from: Number(params.zoom_from), to: Number(params.zoom_to) };
}

export function topics(params, data) {
  const { event, market, subject, outcome, at, ask, odds, book, zoom_from, zoom_to } = params;
  const history = { event: withQuery("event", { event, market, subject, outcome, zoom_from, zoom_to }) };
  const chosen = market && outcome ? { market, subject, outcome } : data.event?.chosen;
  if (!chosen) return history;
  const shown = data.event && shownBy(params, data.event);
  const bet = { event, ...chosen, at, in_play: (!at && (shown?.showsPlay ?? params.play === "yes")) || "" };
  const calculator = shown && (ask || odds) && { calculator: withQuery("calculator", { ...bet, line: ask ?? shown.line, odds, book }) };
  const waiting = !data.evidence && { compiling: "compiling" };
  return { ...history, offers: withQuery("offers", bet), ...waiting, evidence: withQuery("evidence", bet), ...calculator };
}

const STEAM = [
  { title: "When", text: true, cell: (steam) => format.when(steam.ts) },
  { title: "On", text: true, cell: (steam) => steam.outcome },
  { title: "Books", hint: "Independent books that moved", cell: (steam) => steam.independent_books },
  { title: "Led by", text: true, name: "wrap", cell: (steam) => steam.leaders.map(format.book).join(", ") },
  { title: "Followed by", text: true, name: "wrap", cell: (steam) => steam.followers.map(format.book).join(", ") },
];

function heading({ event }) {
  const score = event.home_score === null ? "" : `final ${event.home_score}–${event.away_score}`;
  const facts = [format.sport(event.sport), event.start_time && format.when(event.start_time), score];
  return html`<h1>${format.eventName(event)} <small>${facts.filter(Boolean).join(" · ")}</small></h1>`;
}

function toolbar(data, { line, showsPlay, time }) {
  const { lines, moments } = timeline(data);
  const { market, subject, outcome } = data.chosen;
  const markets = data.markets.map(([key, of, name]) => [JSON.stringify([key, of]), format.capital(name)]);
  const chooseMarket = (value) => {
    const [market, subject] = JSON.parse(value);
    choose({ market, subject, outcome: "", line: "", ask: "", odds: "" });
  };
  const lineOptions = lines.map((value) => [String(value), `Line ${format.line(value, outcome)}`]);
  const [first, last] = [moments[0], moments.at(-1)].map((moment) => 1000 * moment?.t);
  const start = Date.parse(data.event.start_time);
  const hasPlay = first < start && (start <= last || start <= shownTime());
  const isClose = hasPlay && !showsPlay;
  const togglePlay = () => choose({ play: showsPlay ? "no" : "yes", zoom_from: "", zoom_to: "" });
  return html`<div class="toolbar">
    ${tabs("Market", markets, JSON.stringify([market, subject]), chooseMarket)}
    ${tabs("Outcome", data.outcomes, outcome, (value) => choose({ market, subject, outcome: value, line: "", ask: "", odds: "" }))}
    ${line === null ? nothing : select("Line", lineOptions, String(line), (value) => choose({ line: value }))}
    ${hasPlay ? html`<button aria-pressed=${showsPlay} @click=${togglePlay}>In play</button>` : nothing}
    ${momentControl({ first, last, ...(isClose && { usual: start, label: "Close" }) })}
  </div>
  ${isClose && !time ? html`<p class="banner">It has started, and these are its last prices before the start.</p>` : nothing}`;
}

/** The charts' legend, with each book's offer at the moment. Pressing a book picks out its curve. */
function legend(data, offers, { line, focus }) {
  const button = (source, place) => {
    const [[book, isLay], held] = [JSON.parse(source), offers.filter((offer) => sourceOf(offer) === source)];
    const [offer] = held.sort((a, b) => Math.abs(a.line - line) - Math.abs(b.line - line));
    return html`<button aria-pressed=${source === focus} @click=${() => choose({ focus: source === focus ? "" : source })}>
      ${key(seriesColour(place), format.book(book) + (isLay ? " lay" : ""))}
      <small>${offer?.line === line ? "" : format.line(offer?.line, data.chosen.outcome)}</small> <b>${format.price(offer?.price)}</b>
    </button>`;
  };
  return html`<div class="offers">${timeline(data).books.map(button)}</div>`;
}

function charts(data, offers, shown) {
  if (!timeline(data).moments.length) return panel("Price", empty("No book has offered a price on this outcome"));
  const title = shown.line === null ? "Price" : `Price at ${format.line(shown.line, data.chosen.outcome)}`;
  const help = `Click for a moment, drag to zoom${data.is_thinned ? " and see every change" : ""}, double-click to zoom out`;
  return html`${shown.line === null ? nothing : panel("Line", lineChart(data, shown), data.fair_lines.length ? "The heavy one is the fair line" : "")}
    ${panel(title, html`${priceChart(data, shown)} ${legend(data, offers, shown)}`, help)}`;
}

export function draw(all, params, errors) {
  const [data, ladder] = [all.event, all.offers?.offers ?? []];
  const [shown, offers] = [shownBy(params, data), ladder.filter((offer) => offer.market === data.chosen.market)];
  const isAsked = params.ask || params.odds;
  const names = new Map(data.outcomes);
  const steam = data.steam.map((steam) => ({ ...steam, outcome: names.get(steam.outcome) }));
  const alerts = data.alerts.length
    ? table([BET, ...OFFER, ...AFTERWARDS], data.alerts, { key: (alert) => alert.alert_id, name: "slips" })
    : empty("No price in this market has beaten the fair line");
  return html`${heading(data)} ${toolbar(data, shown)}
    <div class="split">
      <div>${charts(data, offers, shown)} ${ladderPanel(ladder, data.chosen)}</div>
      <div>
        ${evidencePanel(all, errors.evidence, data.chosen, offers.find((offer) => offer.line === shown.line))}
        ${calculatorPanel(isAsked && all.calculator, errors.calculator, Object.keys(data.titles), shown.line !== null)}
      </div>
    </div>
    ${panel("Alerts", alerts, "In this market")}
    ${panel("Steam", steam.length ? table(STEAM, steam, { name: "steam" }) : empty("No books have moved together"))}`;
}
