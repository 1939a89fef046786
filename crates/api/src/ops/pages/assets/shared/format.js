// Figures and verdicts in words.

import { badge } from "./dom.js";

/** @type {Record<string, [string, import("./dom.js").Tone] | undefined>} */
const VERDICTS = {
  accepted: ["Accepted", "good"],
  wrong_answer: ["Wrong answer", "bad"],
  time_limit_exceeded: ["Time limit exceeded", "warn"],
  memory_limit_exceeded: ["Memory limit exceeded", "warn"],
  output_limit_exceeded: ["Output limit exceeded", "warn"],
  runtime_error: ["Runtime error", "bad"],
  compile_error: ["Compile error", "info"],
  judge_error: ["Judge error", "bad"],
  internal_error: ["Internal error", "bad"],
  cancelled: ["Cancelled", "plain"],
  skipped: ["Skipped", "plain"],
};

/**
 * @param {string} verdict
 * @returns {[string, import("./dom.js").Tone]}
 */
export const describeVerdict = verdict => VERDICTS[verdict] ?? [verdict, "plain"];

/** @param {string} verdict */
export const verdictBadge = verdict => badge(...describeVerdict(verdict));

/** @param {number} number */
export const count = number => number.toLocaleString("en");

/**
 * @param {number} number
 * @param {string} noun
 */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 100) return `${seconds.toFixed(seconds < 10 ? 2 : 1)} s`;
  return `${Math.round(seconds / 60)} min`;
}

/** @param {number} kilobytes */
export function size(kilobytes) {
  if (kilobytes < 1024) return `${Math.ceil(kilobytes)} KB`;
  return kilobytes < 1024 ** 2 ? `${(kilobytes / 1024).toFixed(1)} MB` : `${(kilobytes / 1024 ** 2).toFixed(1)} GB`;
}

/** @param {{ time: string | null, memory: number | null }} measured */
export const usage = ({ time, memory }) =>
  time === null || memory === null ? "" : `${duration(Number(time))} · ${size(memory)}`;
