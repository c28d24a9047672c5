/** Keeps the page in step with the server and with the URL, which says what is being looked at. */
import {REASONS, ask, query} from "./api.js";
import {chart} from "./chart.js";
import {byId, count, empty, html} from "./elements.js";
import * as panels from "./panels.js";

/**
 * @typedef {import("./api.js").Account} Account
 * @typedef {import("./api.js").History} History
 * @typedef {import("./api.js").Page} Page
 * @typedef {import("./api.js").Report} Report
 * @typedef {import("./api.js").ThisNode} ThisNode
 * @typedef {import("./elements.js").Content} Content
 * @typedef {import("./panels.js").Place} Place
 */

/**
 * @template T
 * @typedef {T | Error} Answer
 */

const REFRESH_MS = 3000, RESIZE_MS = 150, IN_USE_MS = 15000;
const ROWS = "8";

/** @param {string} miner whose history is coarser and shorter than a pool's */
const rangesOf = miner => miner ? ["1h", "6h", "24h"] : ["15m", "1h", "6h", "24h", "7d"];

const search = /** @type {HTMLInputElement} */ (byId("search"));
const reasonChoice = /** @type {HTMLSelectElement} */ (byId("reason"));

/** @type {Place} */
let current = {};
let lastRefresh = 0, lastTouched = 0, timer = 0;
let isRoutine = false; // then a panel that someone is reading or using is left alone

/** @type {(id: string, ...content: Content[]) => void} */
function show(id, ...content) {
  const panel = byId(id), selection = getSelection();
  const isInUse = panel.querySelector(":focus-visible, svg:hover")
    || (selection && !selection.isCollapsed && panel.contains(selection.anchorNode));
  if (!(isRoutine && isInUse && Date.now() - lastTouched < IN_USE_MS))
    panel.replaceChildren(...content);
}

/**
 * A figure that is not known is never shown, as zero or as it last was.
 * @type {<T>(id: string, answer: T | Error, draw: (answer: T) => Content[]) => void}
 */
const showAnswer = (id, answer, draw) =>
  show(id, ...answer instanceof Error ? [empty("Not available")] : draw(answer));

/** @type {(id: string, answer: History | Error, design: import("./chart.js").Design) => void} */
const showChart = (id, answer, design) =>
  showAnswer(id, answer, history => chart(byId(id).clientWidth, history, design));

/** @type {(place: Place, label: Content, isChosen: boolean) => HTMLElement} */
const tab = (place, label, isChosen) =>
  Object.assign(panels.link(place, label), {ariaCurrent: isChosen ? "true" : null});

/** @param {string} text */
function notify(text) {
  byId("notice").hidden = !text;
  if (byId("notice").textContent !== text)
    byId("notice").textContent = text;
}

/** @type {(node: ThisNode, own: Report, place: Place) => void} */
function showFrame(node, own, place) {
  const {pool, miner, worker, range} = place;
  show("pools", ...node.pools.map(each =>
    tab({pool: each.pool, range}, panels.poolLabel(each), each === own)));
  show("ranges", ...rangesOf(miner).map(name =>
    tab({...place, range: name}, name, name === range)));
  const trail = [panels.accountLink(place, {}, pool), " / ",
    ...worker ? [panels.accountLink(place, {miner}, miner), " / "] : [],
    html("bdi", {}, worker || miner)];
  const chain = html("small", {}, `${own.algo} · height ${own.height}`);
  show("title", ...miner ? trail : [pool, " ", chain]);
  show("members-title", miner ? "Workers" : "Miners");
  show("version", `Assay ${node.version}, node ${node.node}`);
  document.title = `${worker || miner || pool} · Assay`;
  reasonChoice.value = place.reason || (miner ? "all" : "rejected");
  for (const id of ["latency", "parts"])
    /** @type {HTMLElement} */ (byId(id).parentElement).hidden = Boolean(miner);
}

/**
 * The newest bucket's rate is mostly noise until it has run a while.
 * @type {(history: History, now: number) => History}
 */
const settled = ({step, points}, now) =>
  ({step, points: points.filter(({time}) => now - time >= Math.min(step, 30) * 1000)});

/** @type {(node: ThisNode, own: Report, place: Place, isLatest: () => boolean) => Promise<void>} */
async function showPlace(node, own, place, isLatest) {
  const {pool, miner, worker, range} = place, poolPath = ["pools", pool];
  const minerPath = miner ? [...poolPath, "miners", miner] : poolPath;
  const path = worker ? [...minerPath, "workers", worker] : minerPath;
  const reason = reasonChoice.value === "all" ? "" : reasonChoice.value, whole = ask(poolPath);
  /** @type {[Answer<Account>, Answer<Account>, Answer<History>, Answer<History>,
   *   ...Answer<Page>[]]} */
  const [totals, account, history, latency, members, shares, blocks] = await Promise.all([
    whole, miner ? ask(path) : whole, ask([...path, "history"], {range}),
    ask([...poolPath, "latency"], {range}),
    ask([...minerPath, miner ? "workers" : "miners"], {limit: ROWS, cursor: place.members}),
    ask([...poolPath, "shares"], {miner, worker, reason, limit: ROWS, cursor: place.shares}),
    ask([...poolPath, "blocks"], {miner, worker, limit: ROWS, cursor: place.blocks})]);
  if (!isLatest())
    return;
  const others = (totals instanceof Error ? [] : totals.nodes || [])
    .filter(each => each.node !== own.node);
  notify(account instanceof Error ? `No statistics: ${account.message}.` : "");
  show("health", ...panels.health(own, others));
  show("figures", ...account instanceof Error ? [] : panels.figures(account));
  showChart("hashrate", history instanceof Error ? history : settled(history, own.time),
    panels.hashrateChart);
  showChart("rejects", history, panels.rejectsChart(!miner));
  showChart("latency", latency, panels.latencyChart);
  showAnswer("members", members, page => panels.members(place, page));
  showAnswer("shares", shares, page => panels.shares(place, page));
  showAnswer("blocks", blocks, page => panels.blocks(place, page));
  show("parts", panels.parts(own, others, node.engines));
}

/** @type {(node: ThisNode, isLatest: () => boolean) => Promise<void>} */
function showNode(node, isLatest) {
  const asked = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const own = node.pools.find(each => each.pool === asked.pool) || node.pools[0];
  const ranges = rangesOf(asked.miner);
  const range = ranges.includes(asked.range) ? asked.range : ranges[0];
  current = {...asked, pool: own.pool, range};
  showFrame(node, own, current);
  return showPlace(node, own, current, isLatest);
}

/** @param {Error} error */
function showSilence(error) {
  notify(`${error.message}.`);
  show("health", ...panels.health(null, []));
  show("figures");
  for (const id of ["hashrate", "rejects", "latency", "members", "shares", "blocks", "parts"])
    showAnswer(id, error, () => []);
}

/** @type {(delay: number, routine: boolean) => void} */
function schedule(delay, routine) {
  clearTimeout(timer);
  timer = setTimeout(() => refresh(routine), delay);
}

async function refresh(routine = false) {
  const turn = ++lastRefresh, isLatest = () => turn === lastRefresh;
  clearTimeout(timer);
  isRoutine = routine;
  try {
    /** @type {ThisNode | Error} */
    const node = await ask(["node"]);
    if (isLatest())
      await (node instanceof Error ? showSilence(node) : showNode(node, isLatest));
  } finally {
    if (isLatest() && !document.hidden)
      schedule(REFRESH_MS, true);
  }
}

/** A miner's name has no dot, so MINER.WORKER searches that miner's workers. */
async function suggest() {
  const text = search.value, [miner, ...rest] = text.trim().split("."), found = byId("found");
  /** @type {Page | Error | ""} */
  const page = miner && await ask(
    ["pools", current.pool, "miners", ...rest.length ? [miner, "workers"] : []],
    {prefix: rest.length ? rest.join(".") : miner, limit: ROWS});
  if (text !== search.value)
    return;
  found.hidden = !page;
  if (!page || page instanceof Error) {
    found.replaceChildren(html("span", {class: "quiet"}, page && page.message));
    return;
  }
  const links = (page.miners || page.workers || []).map(each =>
    panels.accountLink(current, each, each.worker ? `${miner}.${each.worker}` : `${each.miner}`));
  const note = !links.length ? "No name starts with that"
    : page.next ? `and ${count(page.total - links.length)} more` : "";
  found.replaceChildren(...links, ...note ? [html("span", {class: "quiet"}, note)] : []);
}

function closeSearch() {
  search.value = "";
  byId("found").hidden = true;
}

search.oninput = suggest;
byId("found").onclick = closeSearch;
byId("find").onsubmit = async event => {
  event.preventDefault();
  await suggest();
  const first = byId("found").querySelector("a");
  if (first)
    first.click();
};
reasonChoice.append(...["all", "rejected", "accepted", ...REASONS].map(name => new Option(name)));
reasonChoice.onchange = () => {
  location.hash = query({...current, reason: reasonChoice.value, shares: ""});
};
window.onpointermove = window.onkeydown = () => {
  lastTouched = Date.now();
};
window.onhashchange = document.onvisibilitychange = () => refresh();
window.onresize = () => schedule(RESIZE_MS, false);
refresh();
