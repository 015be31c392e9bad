// The user's own bets, and the buttons that mark an alert as placed or skipped.

import * as format from "../format.js";
import { html, nothing, render } from "../html.js";
import { latest } from "../link.js";
import { empty, layTag, pager, panel, signed, table } from "../parts.js";
import { changed, href, preferences, withQuery } from "../state.js";
import { textTable, tiles } from "./performance.js";

const RESULTS = ["win", "half_win", "push", "half_loss", "loss", "void", "cashed_out"];

let lastChange = ""; // in each topic's name, so that a change is shown at once
let marks = {};
let form = null; // the one that is open

export const topics = ({ page }) => ({ bets: withQuery("bets", { page, after: lastChange }) });
export const marksTopic = () => withQuery("marks", { after: lastChange });

const dialog = document.createElement("dialog");
dialog.className = "bet-form";
dialog.addEventListener("close", () => dialog.open || (form = null));

async function post(change) {
  const headers = { "Content-Type": "application/json", Authorization: `Bearer ${sessionStorage.token ?? ""}` };
  const reply = await fetch("api/bets", { method: "POST", headers, body: JSON.stringify(change) }).catch(() => null);
  if (!reply) return "The server did not answer. Look in your bets before trying again.";
  if (!reply.ok) return format.capital((await reply.json().catch(() => ({}))).error ?? reply.statusText);
  lastChange = String(Date.now());
  changed();
  return null;
}

/** A form has its own root, so that nothing typed in it is lost when the page is drawn again or its alert goes. */
function ask(title, note, fields, verb, change) {
  form = { title, note, fields, verb, change, error: null, isBusy: false };
  render(nothing, dialog);
  drawForm();
  document.documentElement.append(dialog);
  dialog.showModal();
}

async function send(event) {
  event.preventDefault();
  const asked = form;
  // Only what was edited is sent, so a rounded price never replaces the exact one.
  const edited = [...new FormData(event.target)].filter(([name, text]) => text.trim() && text !== asked.fields[name].value);
  asked.isBusy = true;
  drawForm();
  asked.error = await post({ ...asked.change, ...Object.fromEntries(edited.map(([name, text]) => [name, typed(name, text)])) });
  asked.isBusy = false;
  if (form === asked) asked.error ? drawForm() : dialog.close();
}

function typed(name, text) {
  if (name === "at") return new Date(text).toISOString();
  if (name === "price") return preferences.prices === "american" && /^\d{3,}$/.test(text) ? `+${text}` : text.replace(",", ".");
  return ["amount", "line", "profit"].includes(name) ? Number(text) : text.trim();
}

function drawForm() {
  const { title, note, fields, verb, error, isBusy } = form;
  const field = ([name, { label, value = "", options, type = "text", hint = "", isNeeded }]) =>
    html`<label>${label}${options
      ? html`<select name=${name}>${options.map(([key, text]) => html`<option value=${key} ?selected=${key === value}>${text}</option>`)}</select>`
      : html`<input name=${name} type=${type} step="any" value=${value} placeholder=${hint} ?required=${isNeeded} autocomplete="off">`}</label>`;
  render(
    html`<form @submit=${send} @keydown=${(event) => event.stopPropagation()}>
      <h2>${title}</h2>
      <p class="quiet">${note}</p>
      <div class="fields">${Object.entries(fields).map(field)}</div>
      ${error ? html`<p class="banner bad" role="alert">${error}</p>` : nothing}
      <div class="actions">
        <button type="button" @click=${() => dialog.close()}>Cancel</button>
        <button class="primary" ?disabled=${isBusy}>${verb}</button>
      </div>
    </form>`,
    dialog,
  );
}

const described = (bet) => `${bet.side === "lay" ? "Lay " : ""}${bet.pick} (${bet.market_name}), ${format.eventName(bet)}`;

const stakeFields = (bet) => ({
  price: { label: "Price", value: bet.price ? format.price(bet.price) : "", hint: "1.91 or -110", isNeeded: true },
  amount: { label: bet.side === "lay" ? "Liability" : "Amount", type: "number", value: String(bet.amount || ""), isNeeded: true },
  book: { label: "Book", value: bet.book, isNeeded: true },
});

function place(alert) {
  const amount = Number(alert.amount?.toFixed(2)) || undefined;
  const change = { action: "add", alert_id: alert.alert_id, price: alert.price, amount };
  ask("Record a bet", described(alert), stakeFields({ ...alert, amount }), "Record", change);
}

function add() {
  const fields = {
    event: { label: "Event", hint: "A team, or an id", isNeeded: true },
    market: { label: "Market", hint: "Such as spread" },
    outcome: { label: "Outcome", hint: "A team, or over" },
    line: { label: "Line", type: "number", hint: "As on the slip" },
    subject: { label: "Player", hint: "For a prop" },
    side: { label: "Side", value: "back", options: [["back", "Back"], ["lay", "Lay"]] },
    ...stakeFields({}),
    at: { label: "Placed, if not now", type: "datetime-local" },
  };
  ask("Add a bet", "A team's name means its next game. A lay's amount is its liability.", fields, "Record", { action: "add" });
}

function correct(bet) {
  const options = [["auto", "By the score"], ...RESULTS.map((result) => [result, format.capital(format.words(result))])];
  const fields = {
    ...stakeFields(bet),
    outcome: { label: "Outcome", value: bet.outcome },
    ...(bet.line === null ? {} : { line: { label: "Line", type: "number", value: String(bet.line) } }),
    result: { label: "Result", value: bet.stated_result ?? "auto", options },
    profit: { label: "Profit", type: "number", value: String(bet.stated_profit ?? ""), hint: "If not by the price" },
  };
  ask("Correct a bet", described(bet), fields, "Save", { action: "correct", bet_id: bet.bet_id });
}

function remove(bet) {
  const note = `${format.money(bet.amount)} on ${described(bet)}`;
  ask("Remove this bet?", note, {}, "Remove", { action: "remove", bet_id: bet.bet_id });
}

/** With no form, unless it fails. */
async function atOnce(title, alert, change) {
  const error = await post(change);
  if (!error) return;
  ask(title, described(alert), {}, "Try again", change);
  form.error = error;
  drawForm();
}

/** For a page that watches `marksTopic()`. */
export function alertButtons(alert) {
  marks = latest(marksTopic())?.data ?? marks;
  const [id, amount] = [alert.alert_id, marks[alert.alert_id]];
  if (amount) return html`<span class="marks good">Placed ${format.money(amount)}</span>`;
  if (amount === null) {
    const undo = () => atOnce("Undo the skip", alert, { action: "remove", bet_id: id });
    return html`<span class="marks"><span class="quiet">Skipped</span><button @click=${undo}>Undo</button></span>`;
  }
  const skip = () => atOnce("Skip an alert", alert, { action: "skip", alert_id: id });
  return html`<span class="marks"><button @click=${() => place(alert)}>Placed</button><button @click=${skip}>Skip</button></span>`;
}

export const MY_BET = { title: "Your bet", name: "mine", cell: alertButtons };

const named = (bet) =>
  html`${layTag(bet)} <b>${bet.pick}</b>
    <span class="quiet">${bet.market_name}</span>`;
const game = (bet) =>
  html`${format.eventName(bet)} <span class="quiet">${bet.start_time ? format.when(bet.start_time) : ""}</span>`;
const profit = ({ profit }) =>
  html`<span class=${profit > 0 ? "good" : profit < 0 ? "bad" : "quiet"}>${profit > 0 ? "+" : ""}${format.money(profit)}</span>`;
const buttons = (bet) =>
  html`<span class="marks"><button @click=${() => correct(bet)}>Correct</button><button @click=${() => remove(bet)}>Remove</button></span>`;

const TAKEN = [
  { title: "Bet", name: "bet", text: true, cell: named },
  { title: "Event", name: "event", text: true, cell: game },
  { title: "Book", name: "book", text: true, cell: (bet) => bet.book_title },
  { title: "Price", name: "price", cell: (bet) => format.price(bet.price) },
  { title: "Amount", name: "amount", cell: (bet) => format.money(bet.amount) },
  { title: "CLV", name: "clv", hint: "The edge by the closing fair price", cell: (bet) => signed(bet.clv) },
];
const OUTCOME = [
  { title: "Result", name: "result", cell: (bet) => format.words(bet.result) },
  { title: "Profit", name: "profit", cell: profit },
];
const BUTTONS = { title: "", name: "mine", cell: buttons };

export function draw({ bets }) {
  const toolbar = html`<div class="toolbar"><button class="primary" @click=${add}>Add a bet</button></div>`;
  if (!bets.tables.length) {
    const how = html`Mark an <a href=${href("alerts")}>alert</a> as placed, or load a sheet with <code>fairline bets import FILE</code>.`;
    return html`${toolbar}${empty("No bets recorded yet", how)}`;
  }
  const [summary, ...others] = bets.tables;
  const list = (columns, rows, name) => table([...columns, BUTTONS], rows, { key: (bet) => bet.bet_id, name: `ledger ${name}` });
  const cut = bets.open.length < bets.open_count ? `; the latest ${bets.open.length} are shown` : "";
  const settled = html`${list([...TAKEN, ...OUTCOME], bets.settled, "settled")} ${pager(bets.settled_count, bets.page_size)}`;
  return html`${toolbar} ${tiles(summary)}
    ${bets.open_count ? panel("Open", list(TAKEN, bets.open, "unsettled"), format.count(bets.open_count) + cut) : nothing}
    <div class="halves">${others.map(textTable)}</div>
    ${bets.settled_count ? panel("Settled", settled) : nothing}`;
}
