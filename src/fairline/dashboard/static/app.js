// Draws the page that the address names. A page is {topics(params, data), draw(data, params, errors)}.

import { loadCharts } from "./chart.js";
import { MENU, footer, header, tokenForm } from "./frame.js";
import { html, nothing, render } from "./html.js";
import { onKey } from "./keys.js";
import { connect, latest, watch } from "./link.js";
import * as alerts from "./pages/alerts.js";
import * as arbitrages from "./pages/arbitrages.js";
import * as bets from "./pages/bets.js";
import * as board from "./pages/board.js";
import * as books from "./pages/books.js";
import * as event from "./pages/event.js";
import * as feeds from "./pages/feeds.js";
import * as performance from "./pages/performance.js";
import * as sql from "./pages/sql.js";
import { empty } from "./parts.js";
import { preferences, route, server } from "./state.js";
import { warnings } from "./warnings.js";

const PAGES = new Map(Object.entries({ alerts, arbitrages, bets, board, books, event, feeds, performance, sql }));
const CHARTS_DELAY_MS = 3000;
const MISSING = { topics: () => ({}), draw: () => empty("There is no such page") };

// A page's last data stays, dimmed, while its filters change, so that typing keeps its place.
let held = { scope: null, data: {} };
let isDue = false;
let scrollBackTo = null; // once the page has its data

function gather() {
  const { page: name, params } = route();
  const [page, scope] = [PAGES.get(name) ?? MISSING, `${name} ${params.event}`];
  if (held.scope !== scope) held = { scope, data: {} };
  const errors = {};
  let topics, isWaiting;
  for (let pass = 0; pass < 2; pass++) { // a topic may depend on another's data
    topics = page.topics(params, held.data);
    isWaiting = false;
    for (const [name, topic] of Object.entries(topics)) {
      const message = latest(topic);
      if (message) [held.data[name], errors[name]] = [message.data, message.error];
      else isWaiting = true;
    }
  }
  // A hidden tab shows only its title, so the server need not keep anything else fresh.
  const [main] = Object.keys(topics);
  const isTitleWanted = page.hasLiveTitle || !held.data[main];
  if (document.hidden) watch(main && isTitleWanted ? [topics[main]] : []);
  else watch([...Object.values(topics), "span"]);
  if (page.hasCharts) loadCharts();
  return { name, params, page, data: held.data, errors, isWaiting: isWaiting || !latest("span"), main };
}

function content({ page, params, data, errors, main }) {
  const name = page === event ? "board" : route().page;
  if (server.link === "locked") return tokenForm();
  if (errors[main]) return empty("Nothing to show", html`${errors[main]}<br><a href="#/${name}">Start again</a>`);
  if (main && !data[main]) return server.link === "lost" ? empty("The server cannot be reached") : nothing;
  return page.draw(data, params, errors);
}

function draw() {
  isDue = false;
  const gathered = gather();
  const { name, page } = gathered;
  const title = page.title?.(gathered.data) ?? MENU[name] ?? "Event";
  document.title = `${server.link === "lost" ? "Offline · " : ""}${title} · fairline`;
  if (document.hidden) return; // only its title can be seen
  document.documentElement.dataset.theme = preferences.theme;
  render(
    html`<div class="pinned">${header(name)}${warnings(page.usesMoment)}</div>
      <main data-link=${server.link} data-page=${name} aria-label=${title} aria-busy=${gathered.isWaiting}>
        ${content(gathered)}
      </main>
      ${footer()}`,
    document.body,
  );
  if (scrollBackTo !== null && !gathered.isWaiting) {
    scrollTo(0, scrollBackTo.page);
    document.querySelector(".board-frame")?.scrollTo(...scrollBackTo.board);
    scrollBackTo = null;
  }
}

function redraw() {
  if (!isDue) queueMicrotask(draw); // not an animation frame, which a hidden tab never gets
  isDue = true;
}

function closeMenus({ target }) {
  for (const menu of document.querySelectorAll(".several[open]")) menu.open = menu.contains(target);
}

function keepPlace({ target }) {
  if (!target.closest("a")) return;
  const board = document.querySelector(".board-frame");
  history.replaceState({ page: scrollY, board: [board?.scrollLeft ?? 0, board?.scrollTop ?? 0] }, "");
}

addEventListener("redraw", redraw);
history.scrollRestoration = "manual"; // the browser would try before the data has come
addEventListener("click", keepPlace, { capture: true });
addEventListener("click", closeMenus);
addEventListener("hashchange", () => {
  scrollBackTo = history.state;
  scrollTo(0, 0);
  redraw();
});
document.addEventListener("visibilitychange", redraw);
addEventListener("keydown", onKey);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
gather();
connect();
draw();
setTimeout(loadCharts, CHARTS_DELAY_MS); // before an upgrade of the server can move the file
