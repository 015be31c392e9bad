import * as format from "../format.js";
import { html, nothing } from "../html.js";
import { momentControl } from "../moment.js";
import { bookFilter, empty, field, filter, noPrices, pager, panel, search, sportFilter, table } from "../parts.js";
import { isLive, withQuery } from "../state.js";
import { priceFaults } from "../warnings.js";
import { MY_BET, marksTopic } from "./bets.js";
import { AFTERWARDS, BET, EVENT, OFFER, TO_TAKE } from "./slips.js";

const DYING_MS = 8000;
const FRESH_MS = 3000;
const FILTERS = ["q", "sport", "market", "book", "edge"];

export const usesMoment = true;
export const hasLiveTitle = true;
export const topics = (params) => ({ alerts: withQuery("alerts", params), filters: "filters", marks: marksTopic() });
export const title = ({ alerts }) => (alerts?.open_count ? `(${alerts.open_count}) Alerts` : "Alerts");

let shown = { topic: null, source: null, rows: [] };

/** The open alerts, with each bet's books together. One that has just gone keeps its place for a while, struck out, so that nobody misses it. */
function openRows(source, topic) {
  const now = Date.now();
  if (source !== shown.source) {
    const before = topic === shown.topic ? shown.rows : null;
    const arrivals = new Map(before?.map((row) => [row.alert_id, row.arrived]));
    const bets = Map.groupBy(source.alerts.filter((alert) => alert.is_open), (alert) => alert.opportunity_id ?? alert.alert_id);
    const rows = [...bets.values()]
      .flatMap((books) => books.toSorted((a, b) => b.amount - a.amount).map((alert, place) => ({ ...alert, is_same_bet: place > 0 })))
      .map((alert) => ({ ...alert, arrived: before ? (arrivals.get(alert.alert_id) ?? now) : 0 }));
    const isOpen = new Map(source.alerts.map((alert) => [alert.alert_id, alert.is_open]));
    const isCut = source.open_count > rows.length; // then a missing row may only have been pushed off the end
    before?.forEach((row, place) => {
      const hasGone = row.is_dying || !(isOpen.get(row.alert_id) ?? isCut);
      if (hasGone && !isOpen.get(row.alert_id)) rows.splice(place, 0, { died: now, ...row, is_dying: true });
    });
    shown = { topic, source, rows };
  }
  return (shown.rows = shown.rows.filter((row) => !row.is_dying || now - row.died < DYING_MS));
}

function whyNoneOpen(params, { gone_count }) {
  if (!params.at && priceFaults().length) return empty("Prices are not arriving as they should", "An edge could go unseen. See the warning above.");
  if (FILTERS.some((name) => params[name])) return empty("No open alert matches these filters");
  if (params.at) return empty("No alert was open at this moment");
  if (isLive()) return empty("No price beats the fair line right now", "Alerts appear here as they fire.");
  if (gone_count) return empty("Every alert in this database has gone", "Pick a moment to see what was open then.");
  return empty("No price in this database beat the fair line by the minimum edge");
}

function toolbar({ sports, books = [], markets = [] } = {}) {
  return html`<div class="toolbar">
    ${search()} ${sportFilter(sports)}
    ${filter("market", "Market", [["", "All markets"], ...markets.map(([key, name]) => [key, format.capital(name)])])}
    ${bookFilter(books)} ${field("edge", "Least edge, %", "number")}
    ${momentControl()}
  </div>`;
}

export function draw({ alerts, filters }, params) {
  const order = { sort: params.sort ?? "ts", order: params.order ?? "desc" };
  const options = { key: (alert) => alert.alert_id, order };
  const open = openRows(alerts, topics(params).alerts);
  const gone = alerts.alerts.filter((alert) => !alert.is_open);
  const rowClass = (row) => (row.is_dying ? "dying" : Date.now() - row.arrived < FRESH_MS ? "fresh" : row.is_same_bet ? "same-bet" : "");
  const openTable = open.length
    ? table([BET, EVENT, ...OFFER, ...TO_TAKE, MY_BET], open, { ...options, rowClass, name: "slips open" })
    : whyNoneOpen(params, alerts);
  const goneTable = html`${table([BET, EVENT, ...OFFER, ...AFTERWARDS, MY_BET], gone, { ...options, name: "slips gone" })}
    ${pager(alerts.gone_count, alerts.page_size)}`;
  const listed = alerts.alerts.length - gone.length;
  const openNote = format.count(alerts.open_count) + (listed < alerts.open_count ? `; the first ${listed} are shown` : "");
  return noPrices() ?? html`${toolbar(filters)} ${panel("Open", openTable, openNote)}
    ${alerts.gone_count ? panel("Gone", goneTable, "The price went, or stopped being worth taking") : nothing}`;
}
