// Polls status.json and draws it. Whatever comes from the server enters the page as a text node, never as markup.
"use strict";

const POLL_MS = 1000;
const STALE_MS = 5000;
const GIVE_UP_MS = 10000;
const WINDOW_MS = 120000;
const STALLED_MS = 10000;
const GOODS_PER_PAGE = 50;
const QUEUE_SERIES = ["depth", "in_flight"];
const ANSWERS = [
  "accepted", "sold_out", "limit_reached", "not_on_sale", "unknown_goods", "conflict", "invalid", "busy",
];

let latest = null; // the last status received
let receivedAt = performance.now();
let failure = null; // why the last poll failed, if it did
let goods = []; // as last known: they outlast an outage of PostgreSQL
let goodsShown = GOODS_PER_PAGE;
let samples = []; // Redis's part of each status, with its time; oldest first

const byId = (id) => document.getElementById(id);
const count = new Intl.NumberFormat("en").format;
const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;
const label = (series) => (series === "depth" ? "waiting" : series.replaceAll("_", " "));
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
  plot("rate-plot", ANSWERS, spans.map(({ from, to, start, end }) => {
    // A counter falls only when Redis has lost it.
    const rate = (name) => Math.max(0, end.counters[name] - start.counters[name]) * 1000 / (to - from);
    const rates = Object.fromEntries(ANSWERS.map((name) => [name, rate(name)]));
    return { from, to, start: rates, end: rates };
  }));
}

// Goods

function saleState({ on_sale, stock, starts_at, ends_at }) {
  const startsIn = starts_at === "infinity" ? Infinity : Date.parse(starts_at) - latest.now_ms;
  const endsIn = ends_at === "-infinity" ? -Infinity : Date.parse(ends_at) - latest.now_ms;

  if (!on_sale || startsIn === Infinity) return { text: "Withdrawn", tone: "faint", over: true };
  if (endsIn <= 0) return { text: "Ended", tone: "faint", over: true };
  if (startsIn > 0) return { text: `Opens in ${duration(startsIn)}`, tone: "calm" };
  if (stock === 0) return { text: "Sold out", tone: "warn" };
  return { text: endsIn ? `Ends in ${duration(endsIn)}` : "On sale", tone: "good" };
}

function goodsRow({ id, name, price, offered, sold, stock, per_user_limit, state }) {
  const share = offered > 0 ? sold / offered : 0;
  const bar = element("div", "");
  bar.style.width = `${100 * share}%`;
  const terms = [id, price, ...(per_user_limit ? [`limit ${count(per_user_limit)}`] : [])].join(" · ");

  return element("li", state.tone,
    Object.assign(element("div", "", element("span", "name", name), element("small", "terms", terms)),
      { title: `${name}\n${terms}` }),
    element("div", "progress", element("div", "bar", bar),
      element("small", "counts", element("span", "", `${count(sold)} of ${count(offered)} sold`),
        element("span", "", `${count(stock)} left`))),
    element("div", "state", state.text));
}

// Best sellers first and finished offers last, so that the first page is the sale even among thousands of goods.
function drawGoods() {
  const wanted = byId("filter").value.trim().toLowerCase();
  const matches = goods.filter(({ id, name, sku }) => `${id}\n${name}\n${sku ?? ""}`.toLowerCase().includes(wanted))
    .map((each) => ({ ...each, state: saleState(each) }))
    .sort((a, b) => Boolean(a.state.over) - Boolean(b.state.over) || b.sold - a.sold);
  const total = (key) => count(sum(matches.map((each) => each[key])));

  fill("goods-summary", `${total("sold")} of ${total("offered")} units sold`);
  fill("goods", ...matches.slice(0, goodsShown).map(goodsRow));
  fill("more", `Show more (${count(matches.length - goodsShown)} hidden)`);
  byId("more").hidden = matches.length <= goodsShown;
}

// The queue

// An intent need not have a stamp, so its age counts only until the page has watched for long enough itself.
function isStalled({ oldest_ms }) {
  const lastWell = samples.findLast(({ paused, rate, depth, in_flight }) => paused || rate || !(depth + in_flight));
  return latest.now_ms - (lastWell ?? samples[0]).time > STALLED_MS || (!lastWell && oldest_ms > STALLED_MS);
}

function drawQueue(redis) {
  show("depth", count(redis.depth));
  show("in-flight", count(redis.in_flight));
  show("oldest", redis.oldest_ms === null ? "–" : duration(redis.oldest_ms), isStalled(redis) ? "bad" : "");
  show("rate", count(Math.round(redis.rate)));
  show("worker-count", count(redis.workers.length), redis.workers.length ? "" : "bad");
  show("dead-letters", count(redis.dead_letters), redis.dead_letters ? "warn" : "");
  fill("totals", ...ANSWERS.map((name) => element("li", redis.counters[name] ? "" : "zero",
    element("span", `key ${name}`, label(name)), count(redis.counters[name]))));
  fill("workers", ...redis.workers.map(({ name, seen_ms_ago }) =>
    element("li", "", element("span", "", name), element("small", "", `${(seen_ms_ago / 1000).toFixed(1)} s ago`))));
}

// What is wrong, worst first, as [tone, title, explanation].
function problems({ redis, postgres }) {
  return [
    !redis.up && ["bad", "Redis is down", redis.error],
    !postgres.up && ["bad", "PostgreSQL is down", postgres.error],
    redis.up && redis.workers.length === 0 && ["bad", "No worker", "Nothing is decided until one starts."],
    redis.up && isStalled(redis) && ["bad", "Stalled", "Intents are waiting, and none is being decided."],
    redis.paused && ["warn", "Paused", "Intents are admitted, but not decided until “orderq-admin resume”."],
    redis.dead_letters > 0 && ["warn", "Dead letters", "“orderq-admin dead list” shows what could not be decided."],
  ].filter(Boolean);
}

function drawHealth() {
  const age = performance.now() - receivedAt;
  const stale = failure !== null || age > STALE_MS;
  if (!latest && !stale) return;

  const shown = latest ? `These figures are ${Math.round(age / 1000)} s old.` : "Nothing has been received.";
  const notices = stale ? [["bad", "Stale", `${shown} ${failure ?? "The dashboard is slow to answer."}`]]
    : problems(latest);
  const [tone, verdict] = notices[0] ?? ["good", "Healthy"];

  document.body.classList.toggle("stale", stale);
  document.title = `${verdict} · ${latest?.queue ?? "orderq"}`;
  show("verdict", verdict, tone);
  fill("notices", ...notices.map(([each, title, text]) => element("p", each, element("b", "", `${title}. `), text)));
}

function draw() {
  const { queue, now_ms, redis, postgres } = latest;

  fill("queue", queue === "orderq" ? "" : `/ ${queue}`);
  fill("freshness", `Updated ${new Date(now_ms).toLocaleTimeString()}`);
  document.body.classList.toggle("redis-down", !redis.up);
  document.body.classList.toggle("postgres-down", !postgres.up);
  if (redis.up) drawQueue(redis);
  drawPlots();
  drawGoods();
}

function record(status) {
  const { now_ms, redis, postgres } = status;

  latest = status;
  receivedAt = performance.now();
  failure = null;
  goods = postgres.goods ?? goods;
  samples = samples.filter(({ time }) => time > now_ms - WINDOW_MS - STALE_MS);
  if (redis.up) samples.push({ time: now_ms, ...redis });
}

async function poll() {
  // fetch refuses a URL with a password in it, which a relative one would inherit from the page's.
  const url = new URL("status.json", location.origin + location.pathname);

  try {
    const response = await fetch(url, { cache: "no-store", signal: AbortSignal.timeout(GIVE_UP_MS) });
    if (response.ok) record(await response.json());
    else failure = `The dashboard answers with HTTP status ${response.status}.`;
  } catch {
    failure = "The dashboard does not answer.";
  }
  setTimeout(poll, POLL_MS);
  if (!failure) draw();
  drawHealth();
}

byId("filter").addEventListener("input", () => {
  goodsShown = GOODS_PER_PAGE;
  drawGoods();
});
byId("more").addEventListener("click", () => {
  goodsShown += GOODS_PER_PAGE;
  drawGoods();
});
setInterval(drawHealth, POLL_MS);
poll();
