import * as format from "../format.js";
import { html, nothing } from "../html.js";
import { bar, empty, filter, noPrices, panel, signed, table } from "../parts.js";

export const topics = () => ({ books: "books", filters: "filters" });

const byBook = (rows) => new Map(rows.map((row) => [row.book, row]));
const distinct = (values) => [...new Set(values)];

function columns(highestNu) {
  const column = (title, sort, write, hint) => ({ title, sort, hint, cell: (row) => write(row[sort]) });
  return [
    { title: "Book", text: true, sort: "book", cell: (row) => html`<b>${row.book}</b>` },
    column("ν", "nu", (nu) => html`${format.count(nu)} ${bar(nu / highestNu)}`),
    column("Learned", "learned", (factor) => `×${factor.toFixed(2)}`, "What its record in this sport does to the model's ν"),
    column("Margin", "margin", (margin) => format.percent(margin, 2), "The median, by each line's last pre-match prices"),
    column("Events", "events", format.count),
    column("Steams", "moves", format.count, "The steams that it joined"),
    column("Leads", "lead_share", (share) => html`${format.percent(share, 0)} ${bar(share)}`),
    column("Follows", "follows", (share) => format.percent(share, 0), "The share of its steams in which it moved late"),
    column("Lag", "mean_lag_seconds", format.duration, "Its mean time behind the first mover"),
    column("Alerts", "alerts", format.count),
    column("CLV", "clv", signed, "The mean closing-line value of its alerts"),
    { title: "Copies", text: true, name: "wrap", cell: (row) => row.copies.join(", ") || format.NONE },
  ];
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
  const market = params.market ?? (markets.includes("h2h") ? "h2h" : markets[0]);
  const leads = byBook(data.leads.map((row) => ({ ...row, follows: row.followed / row.moves })));
  const alerts = byBook(data.alerts);
  const copiesOf = (book) => data.copies.find((group) => group.includes(book))?.filter((other) => other !== book);
  const rows = data.books
    .filter((row) => row.sport === sport && row.market === market)
    .map((row) => ({ ...row, ...leads.get(row.book), ...alerts.get(row.book), copies: copiesOf(row.book) ?? [] }));
  const order = { sort: params.sort ?? "nu", order: params.order ?? "desc" };
  const books = table(columns(Math.max(...rows.map((row) => row.nu))), sorted(rows, order), { order, name: "books" });
  return html`<div class="toolbar">
      ${filter("sport", "Sport", sports.map((key) => [key, format.words(key) || "No sport given"]), sport)}
      ${filter("market", "Market", markets.map((key) => [key, format.capital(marketNames.get(key) ?? key)]), market)}
    </div>
    ${panel("Books", rows.length ? books : empty("No book has priced this market in this sport"))}
    <dl class="notes">
      <dt>ν</dt><dd>What a book's line is worth, in observations. It is learned each day, from how far the other books
        have moved toward this one.</dd>
      <dt>Leads, lag</dt><dd>Its share of first moves in the steams that it joined, and its mean time behind the
        first mover. These, alerts and CLV cover all sports and markets. Lags are no finer than the feed's polling.
        ${data.leads.length ? nothing : "There has been no steam yet."}</dd>
      <dt>Copies</dt><dd>The books that the model counts as one voice with it.</dd>
    </dl>`;
}

export const draw = ({ books, filters }, params) => page(books, params, new Map(filters?.markets));
