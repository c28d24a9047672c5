/** The server's answers, as far as the page uses them. openapi.json has them whole. */

/**
 * @typedef {{state: string, summary: string}} Finding
 * @typedef {{name: string, in_use: boolean, height: number, problem: ?string}} Daemon
 * @typedef {{name: string, taken_out: boolean, pending: number, hashed: number}} Engine
 * @typedef {{pool: string, node: number, time: number, ready: boolean, connections: number,
 *   algo: string, height: number, daemons: Daemon[], health: Record<string, Finding>}} Report
 * @typedef {{node: number, version: string, engines: Engine[], pools: Report[]}} ThisNode
 * @typedef {{miner?: string, worker?: string, accepted: number, rejected: number, work: string,
 *   reasons: Record<string, number>, hashrate: Record<string, number>, best_share: ?number,
 *   last_seen: ?number, blocks: number, round?: {work: string, effort: ?number},
 *   miners?: number, active_miners?: number, workers?: number, active_workers?: number,
 *   nodes?: Report[]}} Account
 * @typedef {{time: number, hashrate: number, accepted: number, rejected: number,
 *   reasons?: Record<string, number>, p50_ms: ?number, p99_ms: ?number}} Point
 * @typedef {{step: number, points: Point[]}} History
 * @typedef {{time: number, verdict: string, miner: string, worker: string, job: ?string,
 *   nonce: ?string, difficulty: ?string}} Share
 * @typedef {{height: number, time: number, id: string, state: string, miner: string,
 *   worker: string, effort: ?number, answer: string}} Block
 * @typedef {{next: ?string, total: number, searched_to: ?number, miners?: Account[],
 *   workers?: Account[], shares: Share[], blocks: Block[]}} Page
 */

export const REASONS = ["bad_hash", "low_difficulty", "duplicate", "stale", "unknown_job",
  "malformed", "unauthorized", "busy"];

const TIMEOUT_MS = 8000;

/**
 * Leaves out what is empty.
 * @param {Record<string, string>} parameters
 */
export function query(parameters) {
  return new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
}

/**
 * Resolves to the answer, or to an Error with the server's own words.
 * @param {string[]} path after api/
 * @param {Record<string, string>} parameters
 * @returns {Promise<any>}
 */
export async function ask(path, parameters = {}) {
  const request = new AbortController();
  setTimeout(() => request.abort(), TIMEOUT_MS);
  try {
    const url = `api/${path.map(encodeURIComponent).join("/")}?${query(parameters)}`;
    const response = await fetch(url, {signal: request.signal});
    const body = await response.json();
    return response.ok ? body : new Error(body.error);
  } catch (error) {
    return new Error("This node is not answering");
  }
}
