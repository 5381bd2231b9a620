// Polls status.json and draws it. Whatever comes from the server enters the page as a text node, never as markup.
"use strict";

const POLL_MS = 1000;
const STALE_MS = 5000;
const GIVE_UP_MS = 10000;
const WINDOW_MS = 120000;
const TYPING_MS = 200;
const QUEUE_SERIES = ["depth", "in_flight"];
const TONES = { ok: "good", warning: "warn", critical: "bad" };
const STATE_TONES = { taking_entries: "drop", drawing: "drop", taking_standby: "calm", sold_out: "warn" };

let latest = null; // the last status received
let receivedAt = performance.now();
let failure = null; // why the last poll failed, if it did
const readAt = { redis: null, postgres: null }; // when each server last answered
let samples = []; // Redis's part of each status, with its time; oldest first
let offsets = [0]; // where each page of goods starts, up to the one wanted
let nextOffset = 0;
let pollTimer = null;
let pollNumber = 0;

const byId = (id) => document.getElementById(id);
const count = new Intl.NumberFormat("en").format;
const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;
const label = (series) => (series === "depth" ? "waiting" : series.replaceAll("_", " "));
const sentence = (name) => name[0].toUpperCase() + label(name).slice(1);
const clock = (ms) => new Date(ms).toLocaleTimeString();
const answers = (counters) => Object.keys(counters).filter((name) => name !== "queued");
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

function duration(ms) {
  const [unit, size] = [["d", 864e5], ["h", 36e5], ["min", 6e4], ["s", 1e3]].find(([, each]) => ms >= 2 * each)
    ?? ["ms", 1];
  return `${Math.max(0, Math.floor(ms / size))} ${unit}`;
}

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function svgElement(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  return made;
}

// Leaves an unchanged part alone, so that its text can be selected and a screen reader does not repeat it.
function fill(id, ...children) {
  const target = byId(id);
  const wanted = target.cloneNode();
  wanted.append(...children);
  if (!wanted.isEqualNode(target)) target.replaceChildren(...wanted.childNodes);
}

function show(id, text, tone = "") {
  byId(id).className = tone;
  fill(id, text);
}

// Plots

// A round number at or above the peak, whose half is whole too.
function axisTop(peak) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(peak, 10)));
  return magnitude * [1, 2, 3, 4, 6, 8, 10].find((step) => step * magnitude >= peak);
}

// Stacks the series. A span is {from, to, start, end}: two times, and each series' value at them. Time without a span
// stays blank.
function plot(id, series, spans) {
  const height = (values, layers) => sum(series.slice(0, layers).map((name) => values[name]));
  const top = axisTop(Math.max(0, ...spans.flatMap((span) => [span.start, span.end])
    .map((values) => height(values, series.length))));
  const point = (time, values, layers) => `${time - latest.now_ms + WINDOW_MS},${top - height(values, layers)}`;
  const outline = ({ from, to, start, end }, layer) => `M${point(from, start, layer)} ${point(from, start, layer + 1)}`
    + ` ${point(to, end, layer + 1)} ${point(to, end, layer)}Z`;

  const svg = svgElement("svg", { viewBox: `0 0 ${WINDOW_MS} ${top}`, preserveAspectRatio: "none" });
  svg.append(svgElement("path", { class: "grid", d: [0, top / 2, top].map((y) => `M0,${y}H${WINDOW_MS}`).join("") }));
  const drawn = series.filter((name, layer) => layer === 0 || spans.some((span) => span.start[name] || span.end[name]));
  for (const name of drawn) {
    const outlines = spans.map((span) => outline(span, series.indexOf(name)));
    svg.append(svgElement("path", { class: name, d: outlines.join("") }));
  }

  const axis = (className, ticks) => element("div", className, ...ticks.map((tick) => element("span", "", tick)));
  fill(id, axis("y-axis", [top, top / 2, 0].map(compact)), svg, axis("x-axis", ["2 min ago", "1 min ago", "now"]),
    element("div", "legend", ...drawn.map((name) => element("span", `key ${name}`, label(name)))));
}

function drawPlots() {
  const spans = samples.slice(1).map((end, i) => ({ from: samples[i].time, to: end.time, start: samples[i], end }))
    .filter(({ from, to }) => to > from && to - from < STALE_MS);

  plot("depth-plot", QUEUE_SERIES, spans);
  const series = answers(samples.at(-1).counters);
  plot("rate-plot", series, spans.map(({ from, to, start, end }) => {
    // A counter falls only when Redis has lost it.
    const rate = (name) => Math.max(0, end.counters[name] - start.counters[name]) * 1000 / (to - from);
    const rates = Object.fromEntries(series.map((name) => [name, rate(name)]));
    return { from, to, start: rates, end: rates };
  }));
}

// Goods

// Keeps right-to-left text from reordering what is around it.
const isolated = (text) => element("bdi", "", text);

function saleState({ state, starts_at, ends_at, draw_at }) {
  const endsIn = Date.parse(ends_at) - latest.now_ms;
  const drawIn = Date.parse(draw_at) - latest.now_ms;

  if (state === "upcoming") return ["calm", `Opens in ${duration(Date.parse(starts_at) - latest.now_ms)}`];
  if (state === "on_sale") return ["good", endsIn ? `Ends in ${duration(endsIn)}` : "On sale"];
  if (state === "taking_entries" && drawIn > 0) return ["drop", `Draw in ${duration(drawIn)}`];
  return [STATE_TONES[state] ?? "faint", sentence(state)];
}

// A goods or a group. `offered` is null for a group without a capacity.
function supplyRow(name, details, { sold, offered }, left, [tone, state], notes = []) {
  const bar = element("div", "");
  bar.style.width = `${offered ? 100 * sold / offered : 0}%`;

  return element("li", tone,
    element("div", "title", Object.assign(element("span", "name", name), { dir: "auto" }),
      element("small", "details", ...details.filter(Boolean).flatMap((each) => [" · ", each]).slice(1))),
    element("div", "progress", element("div", "bar", bar),
      element("small", "counts",
        element("span", "", offered === null ? `${count(sold)} sold` : `${count(sold)} of ${count(offered)} sold`),
        element("span", "", left))),
    element("div", "state", state, ...notes.filter(Boolean).map((note) => element("small", "note", note))));
}

const limitText = ({ per_user_limit }) => per_user_limit && `limit ${count(per_user_limit)}`;

function entryNotes({ state, draw_at, draw_in, entered, standing_by, standby }) {
  return [
    draw_in && state !== "taking_entries" && `draw in ${duration(Date.parse(draw_at) - latest.now_ms)}`,
    (entered || state === "taking_entries") && `${count(entered)} entered`,
    standby ? `${count(standing_by)} of ${count(standby)} on standby` : standing_by && `${count(standing_by)} on standby`,
  ];
}

function goodsRow(goods) {
  const { id, name, price, currency, groups, stock, available } = goods;
  const details = [isolated(id), currency ? `${price} ${currency}` : price, limitText(goods),
    ...groups.map((group) => element("span", "", "in ", isolated(group)))];
  const left = available < stock ? `${count(available)} available of ${count(stock)} left` : `${count(stock)} left`;

  return supplyRow(name, details, goods, left, saleState(goods), entryNotes(goods));
}

function groupRow(group) {
  if (group.offered === null) return supplyRow(group.group, [limitText(group)], group, "", ["faint", "No capacity"]);
  return supplyRow(group.group, [`capacity ${count(group.offered)}`, limitText(group)], group,
    `${count(group.left)} left`, group.left > 0 ? ["good", "Open"] : ["warn", "Full"]);
}

function drawGoods({ goods, groups, totals, goods_omitted, groups_omitted }, { filter, offset }) {
  const nothing = element("li", "empty", ...(filter ? ["No goods match “", isolated(filter), "”."] : ["No goods."]));

  nextOffset = offset + goods.length;
  fill("goods-summary", totals.goods === 0 ? "" : [
    `${count(totals.on_sale)} of ${count(totals.goods)} on sale`,
    `${count(totals.sold)} of ${count(totals.offered)} units sold`,
    totals.entered && `${count(totals.entered)} entered`,
    totals.standing_by && `${count(totals.standing_by)} on standby`,
  ].filter(Boolean).join(" · "));
  fill("goods", ...(totals.goods ? goods.map(goodsRow) : [nothing]));
  fill("range", goods.length ? `${count(offset + 1)} to ${count(nextOffset)} of ${count(totals.goods)}` : "");
  byId("pages").hidden = goods_omitted === 0 && offset === 0;
  byId("previous").disabled = offset === 0;
  byId("next").disabled = nextOffset >= totals.goods;

  byId("group-part").hidden = groups.length === 0;
  fill("groups-summary", groups_omitted ? `${count(groups_omitted)} more are not shown; filter to find one` : "");
  fill("groups", ...groups.map(groupRow));
}

// The queue

function letterRow({ id, reason, start, is_cut }) {
  return element("li", "", element("b", "", id), " ", isolated(reason),
    element("code", "payload", is_cut ? `${start}…` : start),
    ...["retry", "drop"].map((verb) => element("code", "command", `orderq-admin dead ${verb} ${id}`)));
}

function processRow({ name, seen_ms_ago }) {
  return element("li", "", element("span", "", name), element("small", "", `${(seen_ms_ago / 1000).toFixed(1)} s ago`));
}

function drawQueue(redis) {
  const toneOf = (kind, tone = "bad") => (latest.problems.some((problem) => problem.kind === kind) ? tone : "");

  show("depth", count(redis.depth), toneOf("queue_full"));
  show("in-flight", count(redis.in_flight));
  show("oldest", redis.oldest_ms === null ? "–" : duration(redis.oldest_ms), toneOf("slow"));
  show("rate", count(Math.round(redis.rate)), toneOf("stalled"));
  show("worker-count", count(redis.workers.length), toneOf("no_worker"));
  show("front-count", count(redis.fronts.length), toneOf("no_front"));
  show("dead-letters", count(redis.dead_letters), toneOf("dead_letters", "warn"));
  fill("totals", ...answers(redis.counters).map((name) => element("li", redis.counters[name] ? "" : "zero",
    element("span", `key ${name}`, label(name)), count(redis.counters[name]))));
  fill("workers", ...redis.workers.map(processRow));
  fill("fronts", ...redis.fronts.map(processRow));
  fill("letters", ...redis.newest_dead_letters.map(letterRow));
  byId("dead").hidden = redis.newest_dead_letters.length === 0;
}

// Health

function markAge(server, isOld) {
  const text = readAt[server] ? `last read at ${clock(readAt[server])}` : "never read";

  document.body.classList.toggle(`${server}-old`, isOld);
  for (const each of document.querySelectorAll(`.from-${server} .read-at`)) each.textContent = isOld ? text : "";
}

// The server works out the problems. The page adds only the one that it alone can see.
function drawHealth() {
  const stale = failure !== null || performance.now() - receivedAt > STALE_MS;
  if (!latest && !stale) return;

  const problems = stale ? [{ kind: "stale", message: failure ?? "The dashboard is slow to answer." }] : latest.problems;
  const tone = stale ? "bad" : TONES[latest.health];
  const verdict = problems.length === 0 ? "Healthy"
    : sentence(problems[0].kind) + (problems.length > 1 ? `, and ${problems.length - 1} more` : "");

  for (const server of Object.keys(readAt)) markAge(server, stale || !latest[server].up);
  document.title = `${verdict} · ${latest?.queue ?? "orderq"}`;
  show("verdict", verdict, tone);
  fill("notices", ...problems.map(({ kind, message }) =>
    element("p", tone, element("b", "", `${sentence(kind)}. `), message)));
}

// What a server that is down last said stays on the page.
function draw(status, search) {
  const { queue, now_ms, redis, postgres } = status;

  latest = status;
  receivedAt = performance.now();
  fill("queue", queue === "orderq" ? "" : `/ ${queue}`);
  fill("freshness", `Updated ${clock(now_ms)}`);
  if (redis.up) {
    readAt.redis = now_ms;
    samples = [...samples.filter(({ time }) => time > now_ms - WINDOW_MS - STALE_MS), { time: now_ms, ...redis }];
    drawQueue(redis);
    drawPlots();
  }
  if (postgres.up) {
    readAt.postgres = now_ms;
    drawGoods(postgres, search);
  }
}

// Resolves to {status} or {error}.
async function fetchStatus(search) {
  // fetch refuses a URL with a password in it, which a relative one would inherit from the page's.
  const url = new URL(`status.json?${new URLSearchParams(search)}`, location.origin + location.pathname);

  try {
    const response = await fetch(url, { cache: "no-store", signal: AbortSignal.timeout(GIVE_UP_MS) });
    if (response.ok) return { status: await response.json() };
    return { error: `The dashboard answers with HTTP status ${response.status}.` };
  } catch {
    return { error: "The dashboard does not answer." };
  }
}

// Supersedes the poll that is due or under way.
function pollIn(delayMs) {
  const number = ++pollNumber;

  clearTimeout(pollTimer);
  pollTimer = setTimeout(async () => {
    const search = { filter: byId("filter").value.trim(), offset: offsets.at(-1) };
    const { status, error = null } = await fetchStatus(search);
    if (number !== pollNumber) return;

    pollIn(POLL_MS);
    failure = error;
    if (status) draw(status, search);
    drawHealth();
  }, delayMs);
}

function turnTo(pages, delayMs = 0) {
  offsets = pages;
  byId("previous").disabled = byId("next").disabled = true;
  pollIn(delayMs);
}

byId("filter").addEventListener("input", () => turnTo([0], TYPING_MS));
byId("previous").addEventListener("click", () => turnTo(offsets.slice(0, -1)));
byId("next").addEventListener("click", () => turnTo([...offsets, nextOffset]));
setInterval(drawHealth, POLL_MS);
pollIn(0);
