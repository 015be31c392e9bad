// Pieces that several pages use.

import * as format from "./format.js";
import { html, live, nothing, repeat } from "./html.js";
import { choose, isLive, route, server, shownTime } from "./state.js";

export const empty = (title, why = "") => html`<div class="empty"><strong>${title}</strong><p>${why}</p></div>`;

export function panel(title, body, note = "") {
  return html`<section class="panel"><header><h2>${title}</h2><p>${note}</p></header>${body}</section>`;
}

/** Why there is nothing at all to show, or null if the database has prices. */
export function noPrices() {
  if (!server.span || server.span.last) return null;
  const why = isLive()
    ? html`The daemon has received none. See its <a href="#/feeds">feeds</a>, or send ticks to <code>POST /ticks</code>.`
    : html`Add some with <code>fairline replay FILE</code>.`;
  return empty("No prices yet", why);
}

/** A column is {title, cell}, and may have `text` (to align left), `hint`, `name` (a class), `sort` and `isReversed`. */
export function table(columns, rows, { key = (row, place) => place, rowClass = () => "", name = "", order } = {}) {
  const kind = (column) => `${column.text ? "text" : ""} ${column.name ?? ""}`;
  const heading = (column) => {
    const isSorted = order && column.sort === order.sort;
    const rises = (order?.order === "asc") !== Boolean(column.isReversed);
    const direction = isSorted ? (rises ? "ascending" : "descending") : nothing;
    const flip = () => choose({ sort: column.sort, order: isSorted && order.order === "desc" ? "asc" : "desc" });
    const title = order && column.sort ? html`<button @click=${flip}>${column.title}</button>` : column.title;
    return html`<th scope="col" class=${kind(column)} title=${column.hint ?? nothing} aria-sort=${direction}>${title}</th>`;
  };
  const cells = (row) =>
    columns.map((column) => html`<td class=${kind(column)} data-title=${column.title}>${column.cell(row)}</td>`);
  return html`<div class="scroll"><table class=${name}>
    <thead><tr>${columns.map(heading)}</tr></thead>
    <tbody>${repeat(rows, key, (row) => html`<tr class=${rowClass(row)}>${cells(row)}</tr>`)}</tbody>
  </table></div>`;
}

/** `options` are [value, label] pairs. */
export function select(label, options, chosen, onChoice) {
  const listed = options.some(([value]) => value === chosen) ? options : [...options, [chosen, chosen]];
  const option = ([value, text]) => html`<option value=${value} .selected=${value === chosen}>${text}</option>`;
  return html`<select aria-label=${label} @change=${(event) => onChoice(event.target.value)}>
    ${repeat(listed, ([value]) => value, option)}
  </select>`;
}

/** A menu that is kept in the address. */
export function filter(name, label, options, fallback = "") {
  return select(label, options, route().params[name] ?? fallback, (value) => choose({ [name]: value }));
}

export function sportFilter(sports = []) {
  return filter("sport", "Sport", [["", "All sports"], ...sports.map((sport) => [sport, format.sport(sport)])]);
}

/** Any number of books, with none for all of them. */
export function bookFilter(books = []) {
  const chosen = route().params.book?.split(",") ?? [];
  const toggle = (book) => choose({ book: (chosen.includes(book) ? chosen.filter((each) => each !== book) : [...chosen, book]).join() });
  const box = (book) =>
    html`<label><input type="checkbox" .checked=${live(chosen.includes(book))} @change=${() => toggle(book)}>${format.book(book)}</label>`;
  const summary = chosen.length > 2 ? `${chosen.length} books` : chosen.map(format.book).join(", ") || "All books";
  return html`<details class="several"><summary>${summary}</summary><div>${[...new Set([...books, ...chosen])].map(box)}</div></details>`;
}

/** A box whose text is kept in the address, once it has been entered. */
export function field(name, label, type = "text") {
  return html`<label class="field">${label}
    <input type=${type} step="any" .value=${route().params[name] ?? ""} @change=${(event) => choose({ [name]: event.target.value.trim() })}></label>`;
}

/** How long before `time` a price was last confirmed. */
export function age(confirmed, time = shownTime()) {
  const seconds = format.secondsBetween(confirmed, time);
  return html`<span class=${seconds > (server.span?.stale_seconds ?? Infinity) ? "warn" : ""}>${format.duration(seconds)}</span>`;
}

export const layTag = (bet) => (bet.side === "lay" ? html`<span class="tag warn">Lay</span>` : nothing);

export const search = () =>
  html`<input type="search" aria-label="Search" placeholder="Team, player or horse  /" .value=${live(route().params.q ?? "")}
    @input=${(event) => choose({ q: event.target.value })}>`;

export function tabs(label, options, chosen, onChoice) {
  if (options.length > 5) return select(label, options, chosen, onChoice);
  const tab = ([value, text]) =>
    html`<button aria-pressed=${value === chosen} @click=${() => onChoice(value)}>${text}</button>`;
  return html`<div class="tabs" role="group" aria-label=${label}>${options.map(tab)}</div>`;
}

export function pager(total, size) {
  const page = Number(route().params.page ?? 0);
  if (total <= size && !page) return nothing;
  const range = `${format.count(Math.min(page * size + 1, total))}–${format.count(Math.min((page + 1) * size, total))}`;
  return html`<div class="pager">
    <span>${range} of ${format.count(total)}</span>
    <button ?disabled=${!page} @click=${() => choose({ page: page - 1 || "" })}>Previous</button>
    <button ?disabled=${(page + 1) * size >= total} @click=${() => choose({ page: page + 1 })}>Next</button>
  </div>`;
}

export const bar = (share) => html`<span class="bar"><i .style=${`width:${100 * Math.min(share || 0, 1)}%`}></i></span>`;

export const signed = (share) =>
  html`<span class=${share > 0 ? "good" : share < 0 ? "bad" : "quiet"}>${format.gain(share)}</span>`;

