import * as format from "../format.js";
import { html, nothing, repeat } from "../html.js";
import { momentControl } from "../moment.js";
import { age, empty, noPrices, pager, search, sportFilter, tabs } from "../parts.js";
import { choose, href, shownTime, withQuery } from "../state.js";

export const usesMoment = true;
export const topics = (params) => ({ board: withQuery("board", params), filters: "filters" });

function move(cell, outcome) {
  if (cell?.was_price == null || (cell.was_price === cell.price && cell.was_line === cell.line)) return {};
  const was = `An hour before: ${format.line(cell.was_line, outcome)} ${format.price(cell.was_price)}`;
  return { was, mark: cell.was_line !== cell.line ? "relined" : cell.price > cell.was_price ? "up" : "down" };
}

const otherLine = (bet, cell) => (cell.line === bet.line ? "" : format.line(cell.line, bet.outcome));

function priceCell(bet, cells) {
  if (!cells) return html`<td></td>`;
  const [back, lay] = [false, true].map((isLay) => cells.find((cell) => cell.lay === isLay));
  const { was, mark } = move(back, bet.outcome);
  const marks = ["quote", mark, back?.is_best && "best", cells.some((cell) => cell.alerted) && "alerted"];
  const { confirmed } = back ?? lay;
  return html`<td class=${marks.filter(Boolean).join(" ")} title=${was ?? nothing}>
    ${back ? html`<span class="back"><small>${otherLine(bet, back)}</small> ${format.roughPrice(back.price)}</span>` : nothing}
    ${lay ? html`<small class="under lay">lay ${otherLine(bet, lay)} ${format.roughPrice(lay.price)}</small>` : nothing}
    ${confirmed ? html`<small class="under confirmed">${age(confirmed)}</small>` : nothing}
  </td>`;
}

function bestCell(bet) {
  const [best, ...tied] = bet.cells.filter((cell) => cell.is_best);
  if (!best) return html`<td class="top-price">${bet.is_non_runner ? html`<span class="tag bad">Non-runner</span>` : format.NONE}</td>`;
  return html`<td class="top-price">${otherLine(bet, best) ? `${otherLine(bet, best)} at ` : ""}${format.roughPrice(best.price)}
    <small>${format.book(best.book)}${tied.length ? ` +${tied.length}` : ""}</small></td>`;
}

function eventRows(event, bets, books, market) {
  const link = ({ subject, outcome, line } = {}) => href("event", { event: event.event_id, market, subject, outcome, line });
  const hasStarted = Date.parse(event.start_time) <= shownTime();
  const endedInPlay = Date.parse(event.last_priced) >= Date.parse(event.start_time); // its last prices are from no one moment
  const old = html`<span class="tag warn">Old prices</span>
    <button @click=${() => choose({ at: event.last_priced })}>Go to ${format.when(event.last_priced)}</button>`;
  const row = (bet) => {
    const cells = Map.groupBy(bet.cells, (cell) => cell.book);
    const team = ["home", "away"].includes(bet.outcome) && event[bet.outcome];
    return html`<tr class="bet">
      <th class="text pick" scope="row"><a href=${link(bet)}>
        ${bet.subject} ${team || format.capital(bet.outcome)} <b>${format.line(bet.line, bet.outcome)}</b></a></th>
      <td class="fair">${bet.is_non_runner || endedInPlay ? format.NONE : format.fairPrice(bet.fair_prob)}</td>
      ${bestCell(bet)} ${books.map((book) => priceCell(bet, cells.get(book)))}
    </tr>`;
  };
  return html`<tbody class=${event.last_priced ? "old" : ""}>
    <tr><th class="text game" scope="rowgroup" colspan=${books.length + 3}><div>
      <a href=${link()}>${format.eventName(event)}</a>
      <small>${event.start_time ? format.when(event.start_time) : ""}${hasStarted ? " · started" : ""}${bets.length ? "" : " · no price yet"}</small>
      ${event.last_priced ? old : nothing}
    </div></th></tr>
    ${bets.map(row)}
  </tbody>`;
}

function grid({ events, bets, market, total, page_size }) {
  const books = [...new Set(bets.flatMap((bet) => bet.cells.map((cell) => cell.book)))];
  books.sort((a, b) => format.book(a).localeCompare(format.book(b)));
  const betsOf = Map.groupBy(bets, (bet) => bet.event_id);
  const rows = (event) => eventRows(event, betsOf.get(event.event_id) ?? [], books, market);
  const sample = (mark, text) => html`<span class="quote ${mark}"><span class="back">${text}</span></span>`;
  return html`<section class="panel">
    <div class="board-frame" tabindex="0"><table class="board">
      <thead><tr>
        <th class="text pick">Bet</th><th>Fair</th><th class="top-price">Best</th>
        ${books.map((book) => html`<th class="book" scope="col">${format.book(book)}</th>`)}
      </tr></thead>
      ${repeat(events, (event) => event.event_id, rows)}
    </table></div>
    ${pager(total, page_size)}
  </section>
  <p class="footnote legend">
    ${sample("best", "Best bet")} ${sample("alerted", "Open alert")}
    In the last hour: ${sample("up", "drifted")} ${sample("down", "shortened")} ${sample("relined", "changed line")}
    Beside a price is its line, if that is not the row's. Under it is how long ago it was confirmed, where that is known.
  </p>`;
}

function whyEmpty({ nearest }, params) {
  if (params.q) return empty("No event with this market matches the search");
  const go = nearest ? html`<button @click=${() => choose({ at: nearest })}>Go to ${format.when(nearest)}</button>` : "";
  return empty("No event with this market is coming up at this moment", go);
}

export function draw({ board, filters }, params) {
  const markets = (filters?.markets ?? []).map(([key, name]) => [key, format.capital(name)]);
  return noPrices() ?? html`<div class="toolbar">
      ${search()} ${sportFilter(filters?.sports)}
      ${markets.length ? tabs("Market", markets, board.market, (market) => choose({ market })) : nothing}
      ${momentControl()}
    </div>
    ${board.events.length ? grid(board) : whyEmpty(board, params)}`;
}
