import * as format from "../format.js";
import { html, live, nothing } from "../html.js";
import { openSocket } from "../link.js";
import { empty, panel, table } from "../parts.js";
import { changed, choose } from "../state.js";

const SHOWN_ROWS = 500;

export const topics = () => ({ recipes: "recipes" });

let running = null; // the socket of the query under way
let answer = {};
let draft; // what the editor last held

const editor = () => document.querySelector("textarea");

/** A query in the address is never run unasked, since a link can come from anywhere. */
function ask(form, onOutput) {
  const [query, chunks, began] = [editor().value, [], Date.now()];
  stop();
  if (form === "json" || answer.query !== query) answer = { notice: "Running…" };
  const socket = (running = openSocket("api/sql"));
  const finish = (outcome) => {
    if (running !== socket) return;
    stop();
    answer = { ...outcome, query };
  };
  socket.onopen = () => socket.send(JSON.stringify({ query, format: form }));
  socket.onclose = () => finish({ error: "The connection was lost before the query ended" });
  socket.onmessage = async ({ data }) => {
    if (typeof data !== "string") return chunks.push(data);
    const { error, is_whole: isWhole } = JSON.parse(data);
    finish(error ? { error } : await onOutput(new Blob(chunks), isWhole, (Date.now() - began) / 1000));
  };
  edit(query);
}

function edit(query) {
  draft = query;
  choose({ query });
}

function stop() {
  running?.close();
  running = null;
  changed();
}

/** A JSON object's names and values as they were written, since parsing would round numbers and reorder names. */
function fields(row) {
  const parts = [""];
  let depth = 0;
  for (const [token] of row.slice(1, -1).matchAll(/"(?:[^"\\]|\\.)*"|[^"]/g)) {
    depth += "[{".includes(token) - "]}".includes(token);
    if (!depth && ":,".includes(token)) parts.push("");
    else parts[parts.length - 1] += token;
  }
  return { names: parts.filter((_, place) => !(place % 2)), values: parts.filter((_, place) => place % 2) };
}

/** The output has a row to a line, so one that was cut short can still be read. */
async function asRows(output, isWhole, seconds) {
  const lines = (await output.text()).split("\n").slice(0, -1);
  const rows = lines.slice(0, SHOWN_ROWS).map((line) => line.replace(/^\[|[,\]]$/g, "")).filter(Boolean);
  if (!rows.length && !isWhole) return { error: "The first row is too large to show. Download it as CSV" };
  const isAll = isWhole && lines.length <= SHOWN_ROWS;
  const note = isAll ? `${format.count(rows.length)} rows` : `The first ${rows.length} rows; the CSV has them all`;
  return { rows: rows.map(fields), note: `${note} · ${seconds.toFixed(1)} s` };
}

function save(output, isWhole) {
  if (!isWhole) return { error: "The result is too large to download here. Use: fairline sql - --format csv" };
  const file = new Blob(["\ufeff", output]); // without the mark, Excel does not read it as UTF-8
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: "fairline.csv" });
  link.click();
  setTimeout(URL.revokeObjectURL, 60_000, link.href);
  return { ...answer, error: null, notice: "Downloaded" };
}

function giveUp() {
  stop();
  answer = { notice: "Stopped" };
}

const run = () => ask("json", asRows);

const isString = (json) => json.startsWith('"');
const cell = (json) => (json === "null" ? html`<span class="quiet">null</span>` : isString(json) ? JSON.parse(json) : json);

function result({ error, rows, note, notice, query }, edited) {
  if (error) return html`<pre class="banner bad" role="alert">${error}</pre>`;
  if (!rows) return notice ? empty(notice) : empty("Run a query, or pick a recipe", "Queries are read-only, and their times are in UTC.");
  const title = query === edited ? "Result" : "Result of an earlier query";
  if (!rows.length) return panel(title, empty("The query gave no rows"), note);
  const column = (name, place) =>
    ({ title: JSON.parse(name), text: rows.some((row) => isString(row.values[place])), cell: (row) => cell(row.values[place]) });
  return panel(title, table(rows[0].names.map(column), rows, { name: "result" }), note);
}

export function draw({ recipes }, params) {
  const query = params.query ?? draft ?? recipes[0].query;
  const onKey = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && run();
  const follow = (query) => {
    editor().value = query;
    run();
  };
  const recipe = ({ title, query }) => html`<button @click=${() => follow(query)}>${title}</button>`;
  return html`<div class="split">
    <div>
      <textarea aria-label="Query" rows="8" spellcheck="false" autocapitalize="off" @keydown=${onKey}
        @input=${(event) => edit(event.target.value)} .value=${live(query)}></textarea>
      <div class="toolbar">
        <button class="primary" title="Ctrl+Enter" @click=${run}>Run</button>
        <button @click=${() => ask("csv", save)}>Download CSV</button>
        ${running ? html`<button @click=${giveUp}>Stop</button>` : nothing}
      </div>
      ${result(answer, query)}
    </div>
    <div>${panel("Recipes", html`<div class="recipes">${recipes.map(recipe)}
      ${recipe({ title: "Every view and table", query: "SHOW TABLES" })}</div>`)}</div>
  </div>`;
}
