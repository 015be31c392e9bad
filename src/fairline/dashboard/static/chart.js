// uPlot as an element, in the theme's colours.

import * as format from "./format.js";
import { html } from "./html.js";
import { preferences } from "./state.js";

const RETRY_MS = 2000;
const SERIES_COLOURS = 12;
const DARK = matchMedia("(prefers-color-scheme: dark)");

let uPlot, loading;

/** uPlot is larger than all the other modules together, so a page with no chart does not wait for it. */
export const loadCharts = () => (loading ??= load());

async function load() {
  for (let attempt = 0; !uPlot; attempt++) {
    const address = `./vendor/uplot/uPlot.esm.js?attempt=${attempt}`; // a browser never tries a failed address again
    uPlot = (await import(address).catch(() => new Promise((wake) => setTimeout(wake, RETRY_MS))))?.default;
  }
}

export const stepped = (...path) => uPlot.paths.stepped({ align: 1, alignGaps: 1 })(...path);
export const seriesColour = (place) => `--series-${place % SERIES_COLOURS}`;

const channels = new Map();

/** A canvas needs the colour itself, which `light-dark()` gives only once an element uses it. */
function measure(variable) {
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = `var(${variable})`;
  const [red, green, blue] = getComputedStyle(probe).color.match(/[\d.]+/g);
  probe.remove();
  return `${red}, ${green}, ${blue}`;
}

export function colour(variable, opacity = 1) {
  const key = `${variable} ${document.documentElement.dataset.theme} ${DARK.matches}`;
  if (!channels.has(key)) channels.set(key, measure(variable));
  return `rgba(${channels.get(key)}, ${opacity})`;
}

export function axis(write, more = {}) {
  const values = (plot, splits) => splits.map(write);
  const grid = { stroke: colour("--rule"), width: 1 };
  const font = `11px ${getComputedStyle(document.body).fontFamily}`;
  return { stroke: colour("--quiet"), font, grid, ticks: { show: false }, size: 52, values, ...more };
}

export const bottomAxis = (write, more = {}) => axis(write, { size: 28, space: 70, ...more });

export function timeAxis() {
  const write = (seconds) => {
    const time = new Date(1000 * seconds);
    if (time.getSeconds()) return format.clock(time);
    return time.getHours() || time.getMinutes() ? format.hour(time) : format.day(time);
  };
  return bottomAxis(write);
}

export const curve = (stroke, more = {}) => ({ stroke, width: 1.5, points: { show: false }, ...more });

export function upright(plot, x, stroke, dashes = []) {
  const [{ ctx, bbox }, left] = [plot, Math.round(plot.valToPos(x, "x", true))];
  if (left < bbox.left - 1 || left > bbox.left + bbox.width + 1) return;
  ctx.save();
  Object.assign(ctx, { strokeStyle: stroke, lineWidth: devicePixelRatio });
  ctx.setLineDash(dashes.map((dash) => dash * devicePixelRatio));
  ctx.beginPath();
  ctx.moveTo(left, bbox.top);
  ctx.lineTo(left, bbox.top + bbox.height);
  ctx.stroke();
  ctx.restore();
}

class Chart extends HTMLElement {
  #plot = null;
  #recipe = null;
  #sizes = new ResizeObserver(() => (this.#plot ? this.#plot.setSize(this.#size()) : this.#build()));

  set recipe(recipe) {
    const isSame = this.#recipe?.inputs.every((input, place) => Object.is(input, recipe.inputs[place]));
    this.#recipe = recipe;
    if (!isSame && this.#plot) this.#build();
  }

  async connectedCallback() {
    this.ariaBusy = "true";
    await loadCharts();
    if (this.isConnected) this.#sizes.observe(this);
  }

  disconnectedCallback() {
    this.#sizes.disconnect();
    this.#plot?.destroy();
    this.#plot = null;
  }

  #size() {
    return { width: this.clientWidth, height: this.clientHeight };
  }

  #build() {
    const { data, ...options } = this.#recipe.make();
    const cursor = { y: false, points: { show: false }, drag: { x: false }, ...options.cursor };
    this.#plot?.destroy();
    this.#plot = new uPlot({ ...this.#size(), legend: { show: false }, ...options, cursor }, data, this);
    this.ariaBusy = "false";
  }
}
customElements.define("line-chart", Chart);

/** `make` gives uPlot's options with `data`. It is called again only when one of `inputs` changes. */
export function chart(label, inputs, make, size = "") {
  const recipe = { make, inputs: [label, ...inputs, preferences.theme, preferences.prices, DARK.matches] };
  return html`<line-chart class=${size} role="img" aria-label=${label} .recipe=${recipe}></line-chart>`;
}

export const key = (variable, label, shape = "") =>
  html`<span class="key"><i class=${shape} .style=${`color:var(${variable})`}></i>${label}</span>`;
