// The event page's charts: each book over time, against the posterior.

import { axis, chart, colour, curve, key, seriesColour, stepped, timeAxis, upright } from "../chart.js";
import * as format from "../format.js";
import { html } from "../html.js";
import { chooseMoment } from "../moment.js";
import { choose } from "../state.js";

const seconds = (time) => Date.parse(time) / 1000;
const memory = new WeakMap();

/** A book's lay prices have a curve of their own. */
export const sourceOf = (row) => JSON.stringify([row.book, row.lay]);

/** At every change: each book's standing prices by line, and each line's posterior. */
export function timeline(data) {
  if (memory.has(data)) return memory.get(data);
  const books = [...new Set(data.prices.map(sourceOf))].sort();
  const changes = Map.groupBy([...data.prices, ...data.fair], (row) => row.t);
  let [held, fair] = [new Map(books.map((book) => [book, new Map()])), new Map()];
  const moments = [...changes.keys()].sort((a, b) => a - b).map((t) => {
    [held, fair] = [new Map(held), new Map(fair)];
    for (const row of changes.get(t)) {
      if (row.book === undefined) {
        fair.set(row.line, row);
      } else {
        const lines = new Map(held.get(sourceOf(row)));
        if (row.price === null) lines.delete(row.line);
        else lines.set(row.line, row.price);
        held.set(sourceOf(row), lines);
      }
    }
    return { t, held, fair };
  });
  const lines = [...new Set(data.prices.map((row) => row.line))].sort((a, b) => a - b);
  return memory.set(data, { books, lines, moments }).get(data);
}

/** The line that most books offered, the last time that any did by `time`. */
export function commonLine({ lines, moments }, time) {
  const offers = (moment, line) => [...moment.held.values()].filter((held) => held.has(line)).length;
  const moment = moments.findLast((moment) => 1000 * moment.t <= time && lines.some((line) => offers(moment, line)));
  return moment ? lines.reduce((a, b) => (offers(moment, b) > offers(moment, a) ? b : a)) : (lines[0] ?? null);
}

/** A stepped curve ends at its last value, so a price has to be carried to the moment at which it went. */
function untilGone(values) {
  const last = values.findLastIndex((value) => value != null);
  return values.map((value, place) => value ?? (place === last + 1 ? values[last] : null) ?? null);
}

/** Prices in play swing so far that they would flatten all that came before. */
function shownMoments(data, { showsPlay }) {
  const { moments } = timeline(data);
  const before = moments.filter((moment) => moment.t < seconds(data.event.start_time));
  return showsPlay || !before.length ? moments : before;
}

function times(moments) {
  const [first, last] = [moments[0].t, moments.at(-1).t];
  return [...moments.map((moment) => moment.t), last + Math.max((last - first) / 100, 1)];
}

function bookCurves(books, focus) {
  const opacity = (book) => (!focus ? 0.7 : book === focus ? 1 : 0.15);
  return books.map((book, place) =>
    curve(colour(seriesColour(place), opacity(book)), { paths: stepped, width: book === focus ? 2 : 1, dash: JSON.parse(book)[1] ? [4, 3] : [] }),
  );
}

function marker(plot, x, y, fill, draw) {
  const { ctx, bbox } = plot;
  if (x < bbox.left || x > bbox.left + bbox.width) return;
  ctx.save();
  ctx.translate(x, y);
  ctx.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(ctx, { fillStyle: fill, strokeStyle: colour("--surface"), lineWidth: 1.5 });
  ctx.beginPath();
  draw(ctx);
  ctx.stroke();
  ctx.fill();
  ctx.restore();
}

function drawMarks(plot, data, alerts) {
  const x = (time) => plot.valToPos(seconds(time), "x", true);
  const [steamColour, alertColour] = [colour("--warn"), colour("--good")];
  for (const steam of data.steam.filter((steam) => steam.outcome === data.chosen.outcome)) {
    marker(plot, x(steam.ts), plot.bbox.top + plot.bbox.height, steamColour, (ctx) => {
      [[-5, 0], [0, -9], [5, 0]].forEach((corner) => ctx.lineTo(...corner));
    });
  }
  for (const alert of alerts) {
    const y = plot.valToPos(1 / alert.price, "y", true);
    marker(plot, x(alert.ts), y, alertColour, (ctx) => ctx.arc(0, 0, 4.5, 0, 2 * Math.PI));
  }
}

/** A zoom is kept in the address, so both charts share it and the server sends every change within it. */
const timeScale = ({ from, to }) => (from < to ? { min: from, max: to } : {});

/** `write` words the chart's last series, for the reading under the pointer. */
function overTime(data, { time }, write, more) {
  const reading = Object.assign(document.createElement("output"), { className: "reading" });
  const ready = (plot) => {
    let pressed, pending;
    plot.over.append(reading);
    plot.over.onpointerdown = (event) => (pressed = event.clientX);
    plot.over.onpointerup = (event) => {
      const picked = 1000 * plot.posToVal(event.clientX - plot.over.getBoundingClientRect().left, "x");
      clearTimeout(pending);
      if (Math.abs(event.clientX - pressed) < 4) pending = setTimeout(chooseMoment, 250, picked);
    };
    plot.over.ondblclick = () => {
      clearTimeout(pending);
      choose({ zoom_from: "", zoom_to: "" });
    };
  };
  const setSelect = (plot) => {
    const { left, width } = plot.select;
    if (width) choose({ zoom_from: plot.posToVal(left, "x").toFixed(3), zoom_to: plot.posToVal(left + width, "x").toFixed(3) });
  };
  const setCursor = (plot) => {
    const t = plot.posToVal(plot.cursor.left, "x");
    const value = plot.data.at(-1)[plot.data[0].findLastIndex((each) => each <= t)];
    reading.textContent = plot.cursor.left < 0 ? "" : format.when(1000 * t) + (value == null ? "" : ` · ${write(value)}`);
  };
  const draw = (plot) => {
    if (data.event.start_time) upright(plot, seconds(data.event.start_time), colour("--quiet"), [2, 3]);
    if (time) upright(plot, time / 1000, colour("--ink"));
    more?.(plot);
  };
  const cursor = { drag: { x: true, dist: 4, setScale: false }, sync: { key: "event" } };
  return { cursor, hooks: { ready: [ready], draw: [draw], setSelect: [setSelect], setCursor: [setCursor] } };
}

/** Prices are plotted by the chance that they imply, so that the scale is the same in every format. */
export function priceChart(data, shown) {
  const { line, focus } = shown;
  const make = () => {
    const isOffered = (moment) => [...moment.held.values()].some((held) => held.has(line));
    const [{ books }, moments] = [timeline(data), shownMoments(data, shown)];
    const column = (value) => untilGone([...moments.map(value), null]);
    const posterior = (name) => column((moment) => (isOffered(moment) ? moment.fair.get(line)?.[name] : null));
    const implied = (book) => column((moment) => 1 / moment.held.get(book).get(line) || null);
    const alerts = data.alerts.filter((alert) => alert.outcome === data.chosen.outcome && alert.line === line);
    const edge = curve("transparent", { paths: stepped });
    const fair = curve(colour("--ink"), { paths: stepped, width: 2 });
    return {
      data: [times(moments), ...["fair_lo", "fair_hi"].map(posterior), ...books.map(implied), posterior("fair_prob")],
      series: [{}, edge, edge, ...bookCurves(books, focus), fair],
      bands: [{ series: [2, 1], fill: colour("--accent", 0.14) }],
      scales: { x: timeScale(shown), y: { dir: -1 } },
      axes: [timeAxis(), axis(format.fairPrice)],
      ...overTime(data, shown, (chance) => `fair price ${format.fairPrice(chance)}`, (plot) => drawMarks(plot, data, alerts)),
    };
  };
  return html`${chart("Each book's price against the fair price", [data, ...Object.values(shown)], make, "tall")}
    <p class="keys-row">
      ${key("--ink", "Fair price")} ${key("--accent", "90% band", "area")} ${key("--good", "Alert", "dot")}
      ${key("--warn", "Steam", "peak")} ${key("--quiet", "Start", "dashed")}
    </p>`;
}

export function lineChart(data, shown) {
  const make = () => {
    const [{ books }, moments] = [timeline(data), shownMoments(data, shown)];
    const mostEven = (held) => [...held].sort(([, a], [, b]) => Math.abs(a - 2) - Math.abs(b - 2))[0]?.[0];
    const known = new Map(data.fair_lines);
    let latest = null;
    const fairLine = ({ t }) => (t >= seconds(data.event.start_time) ? null : (latest = known.get(t) ?? latest));
    const lines = (book) => untilGone([...moments.map((moment) => mostEven(moment.held.get(book))), null]);
    return {
      data: [times(moments), ...books.map(lines), [...moments.map(fairLine), fairLine(moments.at(-1))]],
      series: [{}, ...bookCurves(books, shown.focus), curve(colour("--ink"), { paths: stepped, width: 2 })],
      scales: { x: timeScale(shown), y: { range: (plot, low, high) => [low - 0.5, high + 0.5] } },
      axes: [timeAxis(), axis((line) => format.line(line, data.chosen.outcome), { incrs: [0.5, 1, 2, 5, 10, 50] })],
      ...overTime(data, shown, (line) => `fair line ${format.line(Number(line.toFixed(1)), data.chosen.outcome)}`),
    };
  };
  return chart("Each book's line against the fair line", [data, ...Object.values(shown)], make, "lines");
}
