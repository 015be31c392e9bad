// The connection to the server. It holds each watched topic's latest message.

import { changed, server } from "./state.js";

const SILENCE_MS = 5000; // the server sends a pulse every second
const RETRY_MS = 1000;
const LONGEST_EARLY_TOPIC = 500;

const messages = new Map();
let topics = [];
let socket, watchdog;

export const latest = (topic) => messages.get(topic);

export function watch(wanted) {
  if (wanted.join() === topics.join()) return;
  topics = wanted;
  for (const topic of messages.keys()) if (!topics.includes(topic)) messages.delete(topic);
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(topics));
}

/** The token stays in this tab, and never goes in a URL or a cookie. */
export function giveToken(token) {
  sessionStorage.token = token.trim();
  server.link = "connecting";
  connect();
  changed();
}

export function openSocket(path) {
  const bytes = new TextEncoder().encode(sessionStorage.token ?? "");
  const hex = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  const url = new URL(path, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  return new WebSocket(url, hex ? ["fairline", `bearer.${hex}`] : ["fairline"]);
}

export function connect() {
  // With its topics in the address, the server can start on them while this page is still being laid out.
  const early = topics.filter((topic) => topic.length < LONGEST_EARLY_TOPIC).map((topic) => ["topic", topic]);
  socket = openSocket(`api/watch?${new URLSearchParams(early)}`);
  socket.onopen = () => socket.send(JSON.stringify(topics));
  socket.onmessage = ({ data }) => receive(JSON.parse(data));
  socket.onclose = lose;
  expectPulse();
}

function expectPulse() {
  clearTimeout(watchdog);
  watchdog = setTimeout(lose, SILENCE_MS);
}

function receive(message) {
  if (message.topic === "pulse") {
    const now = Date.parse(message.data.now);
    Object.assign(server, { link: "open", heard: now, pulse: message.data, skew: now - Date.now() });
    expectPulse();
  } else if (topics.includes(message.topic)) {
    const canAwaitPulse = message.topic === "span" && server.span?.last && messages.has("span"); // drawing a full page is not cheap
    messages.set(message.topic, message);
    for (const title of Object.entries(message.data?.titles ?? {})) server.titles.set(...title);
    for (const name of Object.entries(message.data?.sport_names ?? {})) server.sports.set(...name);
    if (message.topic === "span") server.span = message.data ?? server.span;
    if (canAwaitPulse) return;
  }
  changed();
}

async function lose() {
  clearTimeout(watchdog);
  socket.onclose = socket.onmessage = null;
  socket.close();
  if (server.link === "open") server.link = "lost";
  changed();
  server.link = (await needsToken()) ? "locked" : "lost";
  if (server.link === "lost") setTimeout(connect, RETRY_MS);
  changed();
}

async function needsToken() {
  if (/[^ -~]/.test(sessionStorage.token ?? "")) return true; // no header can carry it
  const headers = { Authorization: `Bearer ${sessionStorage.token ?? ""}` };
  const reply = await fetch("api/access", { headers, signal: AbortSignal.timeout(SILENCE_MS) }).catch(() => null);
  return reply?.status === 401;
}
