// The event page's other lines: the ladder that the books offer, and a calculator for any line at all.

import * as format from "../format.js";
import { html, nothing } from "../html.js";
import { field, filter, panel, table } from "../parts.js";
import { choose } from "../state.js";
import { figure } from "./evidence.js";

export function ladderPanel(offers, { outcome }) {
  const rungs = [...Map.groupBy(offers.filter((offer) => !offer.lay && offer.rung !== null), (offer) => offer.rung).values()];
  if (rungs.length < 2) return nothing;
  const books = [...new Set(rungs.flat().map((offer) => offer.book))].sort();
  const cell = (book) => (rung) => {
    const [offer] = rung.filter((offer) => offer.book === book).sort((a, b) => b.price - a.price);
    const edge = offer?.edge > 0 ? html`<small class="good">${format.gain(offer.edge)}</small>` : nothing;
    return offer ? html`${edge} ${format.roughPrice(offer.price)}` : "";
  };
  const line = ([{ market, line, rung }]) =>
    line === null ? format.line(rung, "over") : html`<button @click=${() => choose({ market, line })}>${format.line(rung, outcome)}</button>`;
  const columns = [
    { title: "Line", text: true, cell: line },
    { title: "Fair", name: "fair", cell: (rung) => format.fairPrice(rung.find((offer) => offer.fair_prob)?.fair_prob) },
    ...books.map((book) => ({ title: format.book(book), cell: cell(book) })),
  ];
  rungs.sort(([a], [b]) => a.rung - b.rung);
  return panel("Ladder", table(columns, rungs, { name: "ladder" }), "Every line on offer. An edge far from the main line is less sure");
}

function answer(priced) {
  const [{ line }] = priced.legs;
  return html`<dl class="figures">
    ${line === null ? nothing : figure("Line", line)}
    ${figure("Fair price", format.fairPrice(priced.fair_prob))} ${figure("Chance", format.percent(priced.fair_prob))}
    ${priced.at_risk < 1 ? figure("Refund", format.percent(1 - priced.at_risk)) : nothing}
    ${priced.odds ? [figure("Edge", format.gain(priced.edge)), figure("Stake", format.money(priced.amount))] : nothing}
  </dl>`;
}

export function calculatorPanel(priced, error, books, hasLine) {
  const named = [["", "No commission"], ...books.map((book) => [book, format.book(book)])];
  return panel(
    "Price any bet",
    html`<div class="calculator">
      <div class="toolbar">${hasLine ? field("ask", "Line", "number") : nothing} ${field("odds", "Price")} ${filter("book", "Book", named)}</div>
      ${error ? html`<p class="remark bad">${format.capital(error)}</p>` : priced ? answer(priced) : nothing}
    </div>`,
    "Type a line or the price that you are offered, and press Enter",
  );
}
