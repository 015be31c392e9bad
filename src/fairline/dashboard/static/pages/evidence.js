// The belief at one moment: its density, and each source's share of it.

import { bottomAxis, chart, colour, curve, upright } from "../chart.js";
import * as format from "../format.js";
import { html, nothing } from "../html.js";
import { bar, empty, panel, table } from "../parts.js";

const POINTS = 160;
const DEVIATIONS = 4;

/** A Beta's density over its bulk, scaled to a peak of 1. */
function density({ fair_prob: mean, nu }) {
  const reach = DEVIATIONS * Math.sqrt((mean * (1 - mean)) / (nu + 1));
  const [low, high] = [Math.max(mean - reach, 1e-4), Math.min(mean + reach, 1 - 1e-4)];
  const xs = Array.from({ length: POINTS + 1 }, (_, place) => low + ((high - low) * place) / POINTS);
  const logs = xs.map((x) => (mean * nu - 1) * Math.log(x) + ((1 - mean) * nu - 1) * Math.log(1 - x));
  const peak = Math.max(...logs);
  return [xs, logs.map((log) => Math.exp(log - peak))];
}

function densityChart(belief) {
  const make = () => {
    const [xs, ys] = density(belief);
    const central = ys.map((y, place) => (xs[place] >= belief.fair_lo && xs[place] <= belief.fair_hi ? y : null));
    return {
      data: [xs, central, ys],
      series: [{}, curve("transparent", { fill: colour("--accent", 0.2) }), curve(colour("--accent"))],
      scales: { x: { time: false }, y: { range: [0, 1.05] } },
      axes: [bottomAxis((chance) => format.percent(chance), { grid: { show: false } }), { show: false }],
      pxAlign: false,
      padding: [8, 20, 0, 20],
      cursor: { show: false },
      hooks: { draw: [(plot) => upright(plot, belief.fair_prob, colour("--ink"))] },
    };
  };
  return chart("The density of the outcome's chance", [belief], make, "short");
}

function source(packet) {
  const remark = packet.from_handicap ? "from a related market" : packet.packet;
  return html`${format.book(packet.book)} <small>${remark}</small>`;
}

const columns = (largestShare) => [
  { title: "Source", text: true, cell: source },
  { title: "Says", hint: "Its chance, without its margin and allowing for recent moves", cell: (packet) => format.percent(packet.prob) },
  { title: "ν", hint: "What its line is worth, in observations", cell: (packet) => format.count(packet.book_nu) },
  { title: "Share", cell: (packet) => html`${format.percent(packet.share)} ${bar(packet.share / largestShare)}` },
];

export const figure = (label, value) => html`<div><dt>${label}</dt><dd>${value}</dd></div>`;

/** The belief in the chosen line, which `offer` has if a book quotes it, and the evidence at the market's main line. */
export function evidencePanel({ evidence, compiling }, error, { outcome }, offer) {
  if (!evidence && !error) {
    const why = compiling ? "The kernel is compiling, which takes about a minute and happens once." : "";
    return panel("Belief", empty("Weighing the evidence…", why));
  }
  const [main] = evidence?.packets ?? [];
  if (!main) return panel("Belief", empty("No belief at this moment", "No book had priced every outcome of this market."));
  const isMain = main.is_chosen && main.rung === offer?.rung;
  const belief = offer?.fair_prob && !isMain ? offer : main;
  const name = (bet, side) => `${["over", "under"].includes(side) ? side : ""} ${format.line(bet.rung, side)}`.trim();
  const mainName = main.is_chosen ? name(main, main.outcome) : `the other side's ${name(main, main.outcome)}`;
  const others = belief === main ? "Other lines are" : `${name(belief, outcome)} is`;
  return panel(
    main.rung === null ? "Belief" : `Belief at ${belief === main ? mainName : name(belief, outcome)}`,
    html`<dl class="figures">
        ${figure("Fair price", format.fairPrice(belief.fair_prob))} ${figure("Chance", format.percent(belief.fair_prob))}
        ${figure("90% interval", `${format.percent(belief.fair_lo)}–${format.percent(belief.fair_hi)}`)}
        ${figure("ν", format.count(belief.nu))}
      </dl>
      ${densityChart(belief)}
      ${main.rung === null ? nothing : html`<p class="remark">This is the evidence at the main line, ${mainName}. ${format.capital(others)} read off it.</p>`}
      ${table(columns(main.share), evidence.packets, { name: "shares" })}`,
    `As of ${format.when(main.ts)}`,
  );
}
