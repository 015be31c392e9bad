import * as format from "../format.js";
import { html, nothing } from "../html.js";
import { bar, empty, filter, noPrices, panel, select, signed, table } from "../parts.js";
import { choose } from "../state.js";

export const topics = () => ({ books: "books", filters: "filters" });

const distinct = (values) => [...new Set(values)];

const LEAST_MOVES = 5; // to call a book slow
const isSlow = (row) => row.moves >= LEAST_MOVES && row.late_share > 0.5;

function columns(highestNu) {
  const column = (title, sort, write, hint) => ({ title, sort, hint, cell: (row) => write(row[sort], row) });
  const clv = (value, row) => html`${signed(value)} ${row.closed ? html`<small>of ${format.count(row.closed)}</small>` : nothing}`;
  return [
    { title: "Book", text: true, sort: "book", cell: (row) => html`<b>${format.book(row.book)}</b>` },
    column("Sharpness", "nu", (nu) => html`${format.count(nu)} ${bar(nu / highestNu)}`),
    column("Learned", "learned", (factor) => `×${factor.toFixed(2)}`, "What its record in this sport does to the model's ν"),
    column("Margin", "margin", (margin) => format.percent(margin, 2), "The median, by each line's last pre-match prices"),
    column("Events", "events", format.count),
    column("Moves", "moves", format.count, "The steams that it joined"),
    column("First", "lead_share", (share) => html`${format.percent(share, 0)} ${bar(share)}`, "Its share of first moves"),
    column("Late", "late_share", (share) => format.percent(share, 0), "The share of its moves that came after another book's"),
    column("Late by", "late_seconds", format.duration, "Its median time behind the first mover, when it was late"),
    column("Alerts", "alerts", format.count),
    column("CLV", "clv", clv, "The mean closing-line value of those alerts that have one"),
    { title: "Copies", text: true, name: "wrap", cell: (row) => row.copies.map(format.book).join(", ") || format.NONE },
  ];
}

function verdict(rows) {
  const [bySharpness, slow] = [sorted(rows, { sort: "nu" }), sorted(rows.filter(isSlow), { sort: "late_share" })];
  const sharp = bySharpness.filter((row) => row.nu > bySharpness[rows.length >> 1].nu).slice(0, 3);
  const lateness = (row) =>
    `${format.book(row.book)} (late in ${format.percent(row.late_share, 0)} of moves, by about ${format.duration(row.late_seconds)})`;
  return html`<p class="remark"><b>Sharpest:</b> ${sharp.map((row) => format.book(row.book)).join(", ") || "none stands out"}.
    <b>Slowest:</b> ${slow.slice(0, 3).map(lateness).join(", ") || "none is usually late"}.</p>`;
}

function sorted(rows, { sort, order }) {
  const sign = order === "asc" ? 1 : -1;
  const isMissing = (row) => row[sort] == null;
  return rows.toSorted((a, b) => isMissing(a) - isMissing(b) || sign * ((a[sort] > b[sort]) - (a[sort] < b[sort])));
}

function page(data, params, marketNames) {
  if (!data.books.length) return noPrices() ?? empty("No book has had a pre-match price yet");
  const sports = distinct(data.books.map((row) => row.sport));
  const sport = params.sport ?? sports[0];
  const markets = distinct(data.books.filter((row) => row.sport === sport).map((row) => row.market));
  const market = [params.market, "h2h"].find((key) => markets.includes(key)) ?? markets[0];
  const chosen = (rows) => rows.filter((row) => row.sport === sport && row.market === market);
  const [leads, alerts] = [data.leads, data.alerts].map((rows) => new Map(chosen(rows).map((row) => [row.book, row])));
  const copiesOf = (book) => data.copies.find((group) => group.includes(book))?.filter((other) => other !== book && data.titles[other]);
  const rows = chosen(data.books)
    .map((row) => ({ ...row, ...leads.get(row.book), ...alerts.get(row.book), copies: copiesOf(row.book) ?? [] }));
  const order = { sort: params.sort ?? "nu", order: params.order ?? "desc" };
  const books = table(columns(Math.max(...rows.map((row) => row.nu))), sorted(rows, order), { order, name: "books" });
  return html`<div class="toolbar">
      ${filter("sport", "Sport", sports.map((key) => [key, format.sport(key) || "No sport given"]), sport)}
      ${select("Market", markets.map((key) => [key, format.capital(marketNames.get(key) ?? key)]), market, (market) => choose({ market }))}
    </div>
    ${panel("Books", rows.length ? html`${verdict(rows)} ${books}` : empty("No book has priced this market in this sport"))}
    <dl class="notes">
      <dt>Sharpness</dt><dd>What a book's line is worth, in observations (ν). It is learned each day, from how far the other books
        have moved toward this one.</dd>
      <dt>First, late</dt><dd>When several books moved the same way, how often this one led, and how far behind it
        was when it did not. Times are no finer than the feed's polling.
        ${data.leads.length ? nothing : "There has been no steam yet."}</dd>
      <dt>Copies</dt><dd>The books that the model counts as one voice with it.</dd>
    </dl>`;
}

export const draw = ({ books, filters }, params) => page(books, params, new Map(filters?.markets));
