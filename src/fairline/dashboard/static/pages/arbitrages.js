import * as format from "../format.js";
import { html } from "../html.js";
import { momentControl } from "../moment.js";
import { bookFilter, empty, filter, layTag, noPrices, pager, panel, search, signed, sportFilter, table } from "../parts.js";
import { href, shownTime, withQuery } from "../state.js";
import { EVENT } from "./slips.js";

export const usesMoment = true;
export const topics = (params) => ({ arbitrages: withQuery("arbitrages", params), filters: "filters" });

const OUTLAY = 100;
const KINDS = [["", "Arbitrages and middles"], ["arbitrage", "Arbitrages"], ["middle", "Middles"]];

function side(bet) {
  const { event_id: event, market, subject, outcome, line } = bet;
  const [risked, place] = [OUTLAY * bet.stake, href("event", { event, market, subject, outcome, line, ...(!bet.is_open && { at: bet.ts }) })];
  const stake = bet.side === "lay" ? `${format.money(risked / (bet.price - 1))}, liability ${format.money(risked)}` : format.money(risked);
  return html`<div><a href=${place}>${layTag(bet)} <b>${bet.pick}</b></a> <span class="quiet">${bet.market_name}</span>
    <b>${format.price(bet.price)}</b> at ${format.book(bet.book)} <span class="quiet">stake ${stake}</span></div>`;
}

const COLUMNS = [
  EVENT,
  { title: `Bets, for ${OUTLAY} in all`, name: "sides", text: true, cell: (row) => row.sides.map(side) },
  { title: "Kind", text: true, cell: (row) => format.capital(row.kind) },
  { title: "One wins", hint: "The return when just one side wins", cell: (row) => signed(row.one_side_return) },
  { title: "Both win", hint: "The chance of landing in the middle", cell: (row) => format.percent(row.middle_prob || null) },
  { title: "Expected", hint: "The expected return when it was found", cell: (row) => signed(row.expected_return) },
];
const AGE = { title: "Age", cell: (row) => format.duration(format.secondsBetween(row.ts, shownTime())) };
const GONE = [
  { title: "Found", cell: (row) => format.when(row.ts) },
  { title: "Lasted", cell: (row) => format.duration(format.secondsBetween(row.ts, row.closed_ts)) },
];

export function draw({ arbitrages: { sides, total, page_size, events }, filters }) {
  const found = [...Map.groupBy(sides, (side) => side.combination_id).values()].map((sides) => ({ ...sides[0], sides }));
  const list = (isOpen, columns, otherwise) => {
    const rows = found.filter((row) => row.is_open === isOpen);
    const options = { key: (row) => row.combination_id, name: `slips arbitrages ${isOpen ? "open" : "gone"}` };
    return rows.length ? table([...COLUMNS, ...columns], rows, options) : empty(otherwise);
  };
  return noPrices() ?? html`<div class="toolbar">
      ${search()} ${sportFilter(filters?.sports)} ${filter("kind", "Kind", KINDS)} ${bookFilter(filters?.books)} ${momentControl()}
    </div>
    ${panel("Open", list(true, [AGE], "None is open"), "Check every price at its book before you place the first bet")}
    ${panel("Gone", html`${list(false, GONE, "None has gone")} ${pager(total, page_size)}`, `In the ${events} events that last had one`)}`;
}
