// The report. Its figures and tables are made by the code behind `fairline report`.

import { axis, bottomAxis, chart, colour, curve, key } from "../chart.js";
import * as format from "../format.js";
import { html, nothing } from "../html.js";
import { empty, panel, table } from "../parts.js";

export const hasCharts = true;
export const topics = () => ({ performance: "performance" });

const SUMMARY = "All alerts";

function pair(title, note, rows, columns, [quiet, strong], write) {
  if (rows.length < 2) return panel(title, empty("Too little to plot yet"));
  const make = () => ({
    data: columns(),
    series: [{}, curve(colour("--quiet")), curve(colour("--accent"), { width: 2 })],
    scales: { x: { time: false } },
    axes: [bottomAxis((x) => (Number.isInteger(x) ? format.count(x) : "")), axis(write)],
    cursor: { show: false },
  });
  const keys = html`<p class="keys-row">${key("--accent", strong)} ${key("--quiet", quiet)}</p>`;
  return panel(title, html`${chart(title, [rows], make)} ${keys}`, note);
}

const pluck = (rows, name) => rows.map((row) => row[name]);

function totalsChart(totals) {
  const columns = () => ["alerts", "edge", "clv"].map((name) => pluck(totals, name));
  const names = ["Promised edge", "Closing-line value"];
  return pair("Promised edge against CLV", "Units, by alerts with a close", totals, columns, names, String);
}

function bankrollChart({ kelly, level }) {
  const columns = () => [pluck(kelly, "bets"), pluck(level, "bankroll"), pluck(kelly, "bankroll")];
  return pair("Bankroll", "By bets settled", kelly, columns, ["Level stakes", "Kelly"], format.count);
}

function calibrationChart(bins) {
  if (!bins.length) return panel("Calibration", empty("No finished game has a closing moneyline, spread or total"));
  const intervals = (plot) => {
    const place = (x, y) => [plot.valToPos(x, "x", true), plot.valToPos(y, "y", true)];
    Object.assign(plot.ctx, { strokeStyle: colour("--accent", 0.45), lineWidth: 2 * devicePixelRatio });
    plot.ctx.beginPath();
    for (const bin of bins.filter((bin) => bin.observed_lo !== null)) {
      plot.ctx.moveTo(...place(bin.prob, bin.observed_lo));
      plot.ctx.lineTo(...place(bin.prob, bin.observed_hi));
    }
    plot.ctx.stroke();
  };
  const make = () => {
    const [forecasts, accent] = [[0, ...pluck(bins, "prob"), 1], colour("--accent")];
    const write = (chance) => format.percent(chance, 0);
    const dots = { stroke: accent, paths: () => null, points: { show: true, size: 7, fill: accent } };
    return {
      data: [forecasts, forecasts, [null, ...pluck(bins, "observed"), null]],
      series: [{}, curve(colour("--quiet"), { width: 1, dash: [3, 3] }), dots],
      scales: { x: { time: false }, y: { range: [0, 1] } },
      axes: [bottomAxis(write), axis(write)],
      cursor: { show: false },
      hooks: { draw: [intervals] },
    };
  };
  const keys = html`<p class="keys-row">${key("--accent", "How often it happened, with its interval", "dot")}</p>`;
  return panel("Calibration", html`${chart("Calibration", [bins], make)} ${keys}`, "By the closing fair chance");
}

export function tiles({ rows, caption }) {
  const tile = ([name, value, interval, remark]) =>
    html`<div class="panel"><dt>${name}</dt><dd>${value} <small>${interval}</small></dd><dd class="quiet">${remark}</dd></div>`;
  return html`<dl class="tiles">${rows.map(tile)}</dl><p class="footnote">${caption}</p>`;
}

export function textTable({ title, header, rows, caption }) {
  const columns = header.map((title, place) => ({ title, text: !place, cell: (row) => row[place] }));
  return panel(title, table(columns, rows), caption);
}

function page({ notes, tables, totals, bankroll, calibration }) {
  const summary = tables.find((table) => table.title === SUMMARY);
  const remarks = notes.map((note) => note.replaceAll("`", ""));
  if (!tables.length) return empty("Nothing to measure yet", remarks.join(" "));
  return html`${remarks.map((note) => html`<p class="banner">${note}</p>`)} ${summary ? tiles(summary) : nothing}
    <div class="thirds">${totalsChart(totals)} ${bankrollChart(bankroll)} ${calibrationChart(calibration)}</div>
    <div class="columns">${tables.filter((table) => table !== summary).map(textTable)}</div>`;
}

export const draw = ({ performance }) => page(performance);
