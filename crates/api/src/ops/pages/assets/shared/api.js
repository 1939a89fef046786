// Calls the server that served these pages, asking for an API key when it wants one.

import { admission, askForKeys, isAskingForKeys, needsKey, keyHeaders } from "./keys.js";

/**
 * @typedef {{ name: string | null, slots: number, busy: number, live_runs: number,
 *   sandbox: string, warm: boolean, draining: boolean }} Worker
 * @typedef {{ minutes_ago: number, verdict: string, runs: number }} Activity
 * @typedef {{ date: string, submissions: number, cpu_seconds: number, stored_bytes: number }} Day
 * @typedef {object} Tenant
 * @property {string} name
 * @property {number | null} max_unfinished
 * @property {number | null} requests_per_minute
 * @property {number | null} cpu_seconds_per_day
 * @property {number | null} retention_days
 * @property {{ unfinished: number, stored_submissions: number, stored_bytes: number, days: Day[] }} [usage]
 *   Only an authorized caller gets this. Today comes first.
 * @typedef {object} Status
 * @property {string | null} maintenance
 * @property {boolean} can_authorize
 * @property {boolean} authorized
 * @property {boolean} operator
 * @property {Tenant} tenant
 * @property {{ reachable: boolean, waiting: number, capacity: number, oldest_wait: number,
 *   callbacks: number }} queue
 * @property {Worker[]} workers
 * @property {Activity[]} activity
 */

/** A server that has not answered in this time is said to hang. */
const SLOW_TIME = 10_000;
/** A connection can die without a sign, so one that is silent for this long is given up. */
export const SILENT_TIME = 90_000;
export const NOT_ANSWERING = "The server is not answering.";

/**
 * Beneath whatever prefix a proxy has put the server.
 * @param {string} path
 */
export const address = path => new URL(`../../${path.replace(/^\/+/, "")}`, import.meta.url);

export class Refusal extends Error {
  /**
   * @param {number} status Zero when there was no reply.
   * @param {string} cause
   */
  constructor(status, cause) {
    super(cause);
    this.status = status;
  }
}

/** @param {unknown} error */
export const causeOf = error => (error instanceof Error ? error.message : String(error));

/** @param {string} reason */
async function demandKey(reason) {
  if (!(await askForKeys(reason))) throw new Refusal(401, "This server needs an API key.");
}

export async function ensureKey() {
  while (needsKey && !admission()) await demandKey("This server needs an API key.");
}

/**
 * Sends a request with the API keys, and gives whatever comes back.
 * @param {string} path
 * @param {RequestInit} init
 */
export async function send(path, init = {}) {
  const headers = new Headers(init.headers);
  for (const [name, value] of keyHeaders()) headers.set(name, value);
  try {
    return await fetch(address(path), { ...init, headers });
  } catch (error) {
    throw init.signal?.aborted ? error : new Refusal(0, "The server cannot be reached.");
  }
}

/**
 * Gives a reply that is a success, and throws a `Refusal` for any other.
 * @param {string} path
 * @param {RequestInit} [init]
 * @param {number} [patience] The milliseconds that the server gets, apart from any asking for an API key.
 */
export async function call(path, init, patience) {
  for (;;) {
    await ensureKey();
    const response = await send(path, patience ? { ...init, signal: AbortSignal.timeout(patience) } : init);
    if (response.ok) return response;
    if (response.status !== 401) throw new Refusal(response.status, await complaint(response));
    await demandKey("The server did not accept this API key.");
  }
}

/**
 * @param {string} path
 * @param {RequestInit} [init]
 */
export const callForJson = async (path, init) => (await call(path, init)).json();

/**
 * Reads what is small, and gives up on a server that stays silent.
 * @param {string} path
 */
export const read = path => call(path, {}, SILENT_TIME).then(response => response.json()).catch(error => {
  throw error.name === "TimeoutError" ? new Refusal(0, NOT_ANSWERING) : error;
});

/** @returns {Promise<Status>} */
export const readStatus = () => read("pages/status.json");

/**
 * Calls `tell` if the server is slow, unless the function that this gives is called first.
 * @param {() => void} tell
 */
export function whenSlow(tell) {
  // The time that someone takes to enter a key is not the server's.
  const timer = setInterval(() => isAskingForKeys() || tell(), SLOW_TIME);
  return () => clearInterval(timer);
}

/** @param {Response} response */
async function complaint(response) {
  const body = await response.json().catch(() => null);
  if (response.status === 422 && body) {
    return Object.entries(body).map(([attribute, reasons]) => `${attribute} ${reasons}`).join("; ");
  }
  return String(body?.error ?? `The server answered ${response.status}.`);
}
