// Numbers, times and names as text. Times are local.

import { fraction } from "./fractions.js";
import { preferences, server } from "./state.js";

export const NONE = "–";

/** `round` is Math.ceil or Math.floor for a limit, which must never look more generous than it is. */
export function price(decimal, round = Math.round) {
  if (!(decimal > 1 && Number.isFinite(decimal))) return NONE;
  if (preferences.prices === "american") {
    const american = round(Number((decimal >= 2 ? 100 * (decimal - 1) : -100 / (decimal - 1)).toFixed(6)));
    return american > 0 ? `+${american}` : String(american);
  }
  if (preferences.prices === "fractional") return fraction(decimal - 1, round);
  return decimal.toFixed(3).replace(/0$/, "");
}

/** With no third decimal, for estimates and for columns that are scanned. */
export const roughPrice = (decimal) =>
  preferences.prices === "decimal" && Number.isFinite(decimal) ? decimal.toFixed(2) : price(decimal);

export const fairPrice = (chance) => roughPrice(1 / chance);

const orNone = (write) => (value, ...rest) => (value == null ? NONE : write(value, ...rest));

/** A format takes milliseconds to make, so each waits for its first use. */
function local(Format, options, prepare = (value) => value) {
  let made;
  return orNone((value) => (made ??= new Format(undefined, options)).format(prepare(value)));
}

export const count = local(Intl.NumberFormat, { maximumFractionDigits: 0 });
export const money = local(Intl.NumberFormat, { minimumFractionDigits: 2, maximumFractionDigits: 2 });
export const percent = orNone((share, digits = 1) => `${(100 * share).toFixed(digits)}%`);
export const gain = orNone((share) => (share > 0 ? "+" : "") + percent(share));

export function line(value, outcome) {
  if (value == null) return "";
  return value >= 0 && outcome !== "over" && outcome !== "under" ? `+${value}` : String(value);
}

export const duration = orNone((seconds) => {
  if (seconds < 60) return `${Math.max(Math.floor(seconds), 0)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  return seconds < 2 * 86400 ? `${(seconds / 3600).toFixed(1)} h` : `${Math.floor(seconds / 86400)} d`;
});

export const secondsBetween = (from, to) => (from && to ? (new Date(to) - new Date(from)) / 1000 : null);

const dated = (options) => local(Intl.DateTimeFormat, { hourCycle: "h23", ...options }, (time) => new Date(time));

export const day = dated({ day: "numeric", month: "short" });
export const hour = dated({ hour: "2-digit", minute: "2-digit" });
export const clock = dated({ hour: "2-digit", minute: "2-digit", second: "2-digit" });

const WHEN = { weekday: "short", day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" };
const [thisYear, otherYear] = [dated(WHEN), dated({ ...WHEN, year: "numeric" })];

export const when = (time) => (new Date(time).getFullYear() === new Date().getFullYear() ? thisYear : otherYear)(time);

export const words = (key) => (key ?? "").replaceAll("_", " ");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const book = (key) => server.titles.get(key) ?? key;
export const sport = (key) => server.sports.get(key) ?? capital(words(key));

/** A race has no teams, and goes by its advertised time, which ends its id. Its start moves to the actual off. */
export function eventName({ home, away, sport: key, start_time: start, event_id: id }) {
  if (home && away) return `${home} v ${away}`;
  const [, ...advertised] = id.match(/-(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)$/) ?? [];
  const time = advertised.length ? Date.UTC(advertised[0], advertised[1] - 1, ...advertised.slice(2)) : start;
  return key?.endsWith("_racing") && time ? `${hour(time)} ${home ?? sport(key)}` : (home ?? id);
}
