// A stored submission: making it, following its events, and cancelling it.

import { call, callForJson, Refusal, SILENT_TIME } from "../shared/api.js";
import { toUrlSafe } from "../shared/base64.js";

/**
 * Its texts are in Base64, since a program can print anything.
 * @typedef {{ verdict: string, stdout: string | null, stderr: string | null, message: string | null }
 *   & import("./graph.js").Measured} Judged
 * @typedef {Judged & { name?: string | null, truncated?: boolean | null, points?: number,
 *   arguments?: string | null, expected?: string | null, returned?: string | null }} CaseResult
 * @typedef {{ name: string, verdict: string, score: number, max_score: number | null }} GroupResult
 * @typedef {Judged & { compile_output: string | null, test_results: CaseResult[] | null,
 *   tests_passed: number | null, score: number | null, max_score: number | null,
 *   group_results: GroupResult[] | null, artifacts: import("./images.js").Artifact[] | null }} Result
 * @typedef {object} Watcher
 * @property {(isRunning: boolean) => void} status
 * @property {(index: number, result: CaseResult) => void} [test]
 * @property {(result: Result) => void} result
 * @typedef {{ signal: AbortSignal, whenCut: (cause: string) => void }} Connection
 */

const RESULT_FIELDS = "verdict,stdout,stderr,compile_output,message,time,wall_time,memory," +
  "test_results,tests_passed,score,max_score,group_results,artifacts";
const PROCESSING = 2;
const RETRY_DELAY = 1000;
/** No reply came, or only a proxy's. */
const UNREACHED = [0, 502, 504];
/** A submission that the server has taken outlasts these too. */
const OVERLOADED = [429, 503];

const pause = () => new Promise(resolve => setTimeout(resolve, RETRY_DELAY));

/**
 * Tries again for as long as it fails with one of these statuses.
 * @template Value
 * @param {() => Promise<Value>} attempt
 * @param {number[]} passing
 * @param {Connection} connection
 */
async function retry(attempt, passing, { signal, whenCut }) {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof Refusal && passing.includes(error.status))) throw error;
      signal.throwIfAborted();
      whenCut(error.message);
      await pause();
      signal.throwIfAborted();
    }
  }
}

/**
 * @param {string} body
 * @param {Connection} connection
 * @returns {Promise<string>} Its token.
 */
export async function submit(body, connection) {
  // With the key, a request whose reply was lost can be sent again, and is still judged once.
  const headers = { "Content-Type": "application/json", "Idempotency-Key": toUrlSafe(crypto.getRandomValues(new Uint8Array(16))) };
  return (await retry(() => callForJson("submissions", { method: "POST", headers, body }), UNREACHED, connection)).token;
}

/** @param {string} token */
export const cancel = token => call(`submissions/${token}/cancel?fields=token`, { method: "POST" });

/**
 * Ends after the result. An `EventSource` would need the API key in its address.
 * @param {string} token
 * @param {Watcher} watcher
 * @param {Connection} connection
 */
export async function follow(token, watcher, connection) {
  const path = `submissions/${token}/events?base64_encoded=true&fields=${RESULT_FIELDS}`;
  const { signal } = connection;
  let lastId = "0";
  const open = () => call(path, { signal, headers: { "Last-Event-ID": lastId } });
  for (;;) {
    for await (const { event, id, data } of events(await retry(open, [...UNREACHED, ...OVERLOADED], connection))) {
      signal.throwIfAborted();
      lastId = id ?? lastId;
      if (!data) continue;
      const news = JSON.parse(data);
      if (event === "result") return watcher.result(news);
      if (event === "test") watcher.test?.(news.index, news);
      if (event === "status") watcher.status(news.id === PROCESSING);
    }
    await pause();
  }
}

/**
 * Ends when the stream ends, breaks or falls silent.
 * @param {Response} response
 * @returns {AsyncGenerator<Record<string, string | undefined>>}
 */
async function* events({ body, status }) {
  if (!body) throw new Refusal(status, "The server sent no events.");
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const silence = setTimeout(() => reader.cancel(), SILENT_TIME);
    const { value } = await reader.read().catch(() => ({ value: undefined }));
    clearTimeout(silence);
    if (value === undefined) return;
    const blocks = (unfinished + value).split("\n\n");
    unfinished = blocks.pop() ?? "";
    for (const block of blocks) {
      yield Object.fromEntries(Array.from(block.matchAll(/(?<![^\n])(\w+): ([^\n]*)/g), it => it.slice(1)));
    }
  }
}
