// A stored submission: making it, following its events, and cancelling it.

import { call, callForJson, Refusal } from "../shared/api.js";

/**
 * Its texts are in Base64, since a program can print anything.
 * @typedef {{ verdict: string, stdout: string | null, stderr: string | null, message: string | null }
 *   & import("./graph.js").Measured} Judged
 * @typedef {Judged & { name: string | null, truncated: boolean | null }} CaseResult
 * @typedef {Judged & { compile_output: string | null, test_results: CaseResult[] | null,
 *   tests_passed: number | null, tests_total: number | null }} Result
 * @typedef {object} Watcher
 * @property {(isRunning: boolean) => void} status
 * @property {(index: number, result: CaseResult) => void} [test]
 * @property {(result: Result) => void} result
 */

const RESULT_FIELDS = "verdict,stdout,stderr,compile_output,message,time,wall_time,memory," +
  "test_results,tests_passed,tests_total";
const PROCESSING = 2;
const RETRY_DELAY = 1000;

/**
 * @param {object} attributes
 * @returns {Promise<string>} Its token.
 */
export async function submit(attributes) {
  const headers = { "Content-Type": "application/json" };
  return (await callForJson("submissions", { method: "POST", headers, body: JSON.stringify(attributes) })).token;
}

/**
 * @param {string} token
 * @returns {Promise<{ language: { id: number, name: string }, source_code: string | null,
 *   stdin: string | null, tests_total: number | null }>}
 */
export const read = token =>
  callForJson(`submissions/${token}?base64_encoded=true&fields=language,source_code,stdin,tests_total`);

/** @param {string} token */
export const cancel = token => call(`submissions/${token}/cancel?fields=token`, { method: "POST" });

/**
 * Ends after the result. An `EventSource` would need the token in its address.
 * @param {string} token
 * @param {Watcher} watcher
 * @param {AbortSignal} signal
 */
export async function follow(token, watcher, signal) {
  const path = `submissions/${token}/events?base64_encoded=true&fields=${RESULT_FIELDS}`;
  let lastId = "0";
  for (;;) {
    const response = await call(path, { signal, headers: { "Last-Event-ID": lastId } });
    for await (const { event, id, data } of events(response)) {
      signal.throwIfAborted();
      lastId = id ?? lastId;
      if (!data) continue;
      const news = JSON.parse(data);
      if (event === "result") return watcher.result(news);
      if (event === "test") watcher.test?.(news.index, news);
      if (event === "status") watcher.status(news.id === PROCESSING);
    }
    await new Promise(resolve => setTimeout(resolve, RETRY_DELAY));
  }
}

/**
 * Ends when the stream ends or breaks.
 * @param {Response} response
 * @returns {AsyncGenerator<Record<string, string | undefined>>}
 */
async function* events({ body, status }) {
  if (!body) throw new Refusal(status, "The server sent no events.");
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { value } = await reader.read().catch(() => ({ value: undefined }));
    if (value === undefined) return;
    const blocks = (unfinished + value).split("\n\n");
    unfinished = blocks.pop() ?? "";
    for (const block of blocks) {
      yield Object.fromEntries(Array.from(block.matchAll(/(?<![^\n])(\w+): ([^\n]*)/g), it => it.slice(1)));
    }
  }
}
