// What a page is drawn from: the address, the viewer's preferences, and the server's latest word.

export const server = { link: "connecting", heard: null, pulse: null, skew: 0, span: null, titles: new Map(), sports: new Map() };

/** Sent after any change, so that the app draws again. */
export const changed = () => dispatchEvent(new Event("redraw"));

export function route() {
  const [, page, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { page: page || "alerts", params: Object.fromEntries(new URLSearchParams(query)) };
}

export function withQuery(name, params) {
  const query = String(new URLSearchParams(Object.entries(params).filter(([, value]) => (value ?? "") !== "")));
  return query ? `${name}?${query}` : name;
}

/** The chosen moment follows the viewer from page to page. */
export const href = (page, params = {}) => `#/${withQuery(page, { at: route().params.at, ...params })}`;

const kept = JSON.parse(sessionStorage.filters ?? "{}");
const HAS_SPORT = ["alerts", "board", "arbitrages"];

/** Each page's filters, and the sport that they share. On a live server the menu leads back to the present. */
export function menuHref(page) {
  const params = { ...kept[page], ...(HAS_SPORT.includes(page) && { sport: kept.sport }) };
  return href(page, isLive() ? { ...params, at: "" } : params);
}

export function choose(changes) {
  const { page, params } = route();
  const chosen = { ...params, page: "", ...changes };
  history.replaceState(history.state, "", href(page, chosen));
  kept[page] = { ...chosen, page: "" };
  delete kept[page].at;
  if ("sport" in changes) kept.sport = changes.sport;
  sessionStorage.filters = JSON.stringify(kept);
  changed();
}

export const preferences = { prices: "decimal", theme: "auto", ...JSON.parse(localStorage.preferences ?? "{}") };

export function prefer(changes) {
  localStorage.preferences = JSON.stringify(Object.assign(preferences, changes));
  changed();
}

export const isLive = () => Boolean(server.pulse?.health);

/** Milliseconds by the server's clock, so that a wrong clock here does not age an alert. */
export const wallTime = () => Date.now() + server.skew;

/** The moment that is shown: the chosen one, the present, or the latest in a recording. */
export function shownTime() {
  const chosen = Date.parse(route().params.at);
  return chosen || (server.span?.last && !server.span.is_current ? Date.parse(server.span.last) : wallTime());
}
