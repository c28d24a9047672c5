/** What each panel shows of the server's answers. */
import {REASONS, query} from "./api.js";
import {ago, badge, clock, count, html, percent, rate, scaled, table} from "./elements.js";

/**
 * @typedef {import("./api.js").Account} Account
 * @typedef {import("./api.js").Page} Page
 * @typedef {import("./api.js").Report} Report
 * @typedef {import("./chart.js").Design} Design
 * @typedef {import("./elements.js").Content} Content
 * @typedef {Record<string, string>} Place What is being looked at, as kept in the URL.
 */

const SILENT_MS = 15000;
const STATES = ["ok", "warning", "failing"];
const PARTS = {miners: "Miners", daemon: "Daemon", engines: "GPU/CPU", redis: "Redis"};

/** @type {(place: Place, ...content: Content[]) => HTMLElement} */
export const link = (place, ...content) => html("a", {href: `#${query(place)}`}, ...content);

/** @type {(place: Place, who: {miner?: string, worker?: string}, text: string) => HTMLElement} */
export function accountLink({pool, range}, {miner = "", worker = ""}, text) {
  return Object.assign(link({pool, range, miner, worker}, html("bdi", {}, text)), {title: text});
}

/** @type {(place: Place, who: {miner: string, worker: string}) => HTMLElement} */
const finder = (place, {miner, worker}) => place.miner ? accountLink(place, {miner, worker}, worker)
  : accountLink(place, {miner}, `${miner}.${worker}`);

/** @type {(own: Report, others: Report[]) => Report[]} */
const speaking = (own, others) => [own, ...others.filter(each => own.time - each.time < SILENT_MS)];

/**
 * Each part at its worst on any node.
 * @type {(own: ?Report, others: Report[]) => HTMLElement[]}
 */
export function health(own, others) {
  return Object.entries(PARTS).map(([part, name]) => {
    const [worst] = (own ? speaking(own, others) : []).sort((a, b) =>
      STATES.indexOf(b.health[part].state) - STATES.indexOf(a.health[part].state));
    const {state, summary} = worst ? worst.health[part] : {state: "unknown", summary: ""};
    return html("div", {class: `card ${state}`, id: `health-${part}`},
      html("h2", {}, name, badge(state, state === "ok" ? "OK" : state)),
      html("p", {}, others.length ? `Node ${worst.node}: ${summary}` : summary));
  });
}

/**
 * A pool's name, marked if anything is wrong with it.
 * @param {Report} report
 */
export function poolLabel({pool, health: findings}) {
  const worst = Math.max(...Object.values(findings).map(({state}) => STATES.indexOf(state)));
  return worst ? badge(STATES[worst], pool) : pool;
}

/** @param {Account} account */
const rejectedPart = ({accepted, rejected}) => rejected / (accepted + rejected || 1);

/** @param {Account} account */
export function figures(account) {
  const {hashrate, round, reasons, best_share: best} = account;
  const [commonest] = [...REASONS].sort((a, b) => reasons[b] - reasons[a]);
  const [members, active, all] = account.miner === undefined
    ? ["Miners", account.active_miners, account.miners]
    : ["Workers", account.active_workers, account.workers];
  const found = `${count(account.blocks)} ${account.blocks === 1 ? "block" : "blocks"} found`;
  return [
    ["Hash rate, 1 min", rate(hashrate["1m"]),
      ["15m", "1h", "24h"].map(span => `${span} ${rate(hashrate[span])}`.replace(/ /g, "\u00a0"))
        .join(" · ")],
    ["Accepted", count(account.accepted), `${scaled(Number(account.work))} of work`],
    ["Rejected", count(account.rejected),
      percent(rejectedPart(account)) + (account.rejected ? `, most often ${commonest}` : "")],
    ...active === undefined ? [] : [[members, count(active), `active, of ${count(all || 0)}`]],
    round ? ["Round effort", percent(round.effort), found] : ["Blocks", count(account.blocks), ""],
    ["Best share", best === null ? "–" : scaled(best), `last share ${ago(account.last_seen)}`],
  ].map(([name, value, note]) => html("div", {}, html("small", {}, name),
    html("strong", {}, value), html("small", {}, note)));
}

/** @type {Design} */
export const hashrateChart = {format: rate, whenEmpty: "No accepted shares in this time",
  series: [{name: "Accepted", tone: "accent", value: point => point.hashrate}]};

/** @type {(byReason: boolean) => Design} */
export const rejectsChart = byReason => ({
  format: count, bars: true, whenEmpty: "No rejected shares in this time",
  series: (byReason ? REASONS : ["rejected"]).map(name =>
    ({name, tone: name, value: point => point.reasons ? point.reasons[name] : point.rejected}))});

/** @type {Design} */
export const latencyChart = {
  format: ms => ms < 1000 ? scaled(ms, "ms") : scaled(ms / 1000, "s"),
  whenEmpty: "No shares on this node in this time",
  series: [{name: "Median", tone: "accent", value: point => point.p50_ms},
    {name: "p99", tone: "tail", value: point => point.p99_ms}]};

/** @type {(place: Place, list: string, page: Page, note: string) => HTMLElement} */
const pager = (place, list, {next}, note) => html("div", {class: "pager"},
  html("span", {class: "quiet"}, note),
  place[list] ? link({...place, [list]: ""}, "First") : "",
  next ? link({...place, [list]: next}, "Next") : "");

/** @type {(place: Place, page: Page) => HTMLElement[]} */
export const members = (place, page) => [
  table(page.miners || page.workers || [], [
    ["Name", "name", each => accountLink(place, each, each.worker || each.miner || "")],
    ["1 min", "number wide", each => rate(each.hashrate["1m"])],
    ["15 min", "number", each => rate(each.hashrate["15m"])],
    ["Accepted", "number wide", each => count(each.accepted)],
    ["Rejected", "number", each => html("span", {class: rejectedPart(each) >= 0.05 ? "high" : ""},
      percent(rejectedPart(each)))],
    ["Last share", "number", each => ago(each.last_seen)],
  ], "No shares yet"),
  pager(place, "members", page, page.total ? `${count(page.total)} in all, by name` : "")];

/** @type {(place: Place, page: Page) => HTMLElement[]} */
export const shares = (place, page) => [
  table(page.shares, [
    ["Time", "", ({time}) => html("span", {title: new Date(time).toISOString()}, clock(time))],
    ["Verdict", "", each => badge(each.verdict)],
    [place.miner ? "Worker" : "Miner", "name", each => finder(place, each)],
    ["Job", "wide", each => html("code", {}, each.job || "–")],
    ["Nonce", "wide", ({nonce}) => html("code", {},
      !nonce ? "–" : nonce.length > 8 ? nonce.slice(24, 32) : nonce)],
  ], "No such shares"),
  pager(place, "shares", page, page.searched_to ? `Back to ${clock(page.searched_to)}` : "")];

/** @type {(place: Place, page: Page) => HTMLElement[]} */
export const blocks = (place, page) => [
  table(page.blocks, [
    ["Height", "", each => html("span", {title: each.id}, String(each.height))],
    ["State", "", each => Object.assign(badge(each.state), {title: each.answer})],
    ["Finder", "name", each => finder(place, each)],
    ["Effort", "number wide", each => percent(each.effort)],
    ["Found", "number", each => ago(each.time)],
  ], "None found yet"),
  pager(place, "blocks", page, page.total ? `${count(page.total)} in all` : "")];

/** @type {(own: Report, others: Report[], engines: import("./api.js").Engine[]) => HTMLElement} */
export function parts(own, others, engines) {
  /** @type {(name: string, tone: string, state: string, note: string) => Content[]} */
  const row = (name, tone, state, note) => [name, badge(tone, state), note];
  const nodes = [own, ...others].map(each => speaking(own, others).includes(each)
    ? row(`Node ${each.node}${each === own ? " (this one)" : ""}`, each.ready ? "ok" : "failing",
      each.ready ? "ready" : "not ready", `${count(each.connections)} connections`)
    : row(`Node ${each.node}`, "unknown", "silent", `last heard ${ago(each.time)}`));
  const daemons = own.daemons.map(each => row(each.name, each.problem ? "failing" : "ok",
    each.problem ? "failing" : each.in_use ? "in use" : "standing by",
    each.problem || `height ${each.height}`));
  const devices = engines.map(each => row(each.name, each.taken_out ? "failing" : "ok",
    each.taken_out ? "taken out" : "working",
    `${count(each.hashed)} hashed, ${count(each.pending)} waiting`));
  return table([...nodes, ...daemons, ...devices], [["Part", "prose", each => each[0]],
    ["State", "", each => each[1]], ["Detail", "prose", each => each[2]]], "");
}
