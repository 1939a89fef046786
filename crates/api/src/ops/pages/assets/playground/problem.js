// The stored problem that the work is for, if there is one.

import { callForJson, Refusal } from "../shared/api.js";
import { badge, element, fill, find, hint } from "../shared/dom.js";
import { count, counted } from "../shared/format.js";

/**
 * @typedef {object} Problem
 * @property {string} id
 * @property {string | null} name
 * @property {number} tests_total
 * @property {number} tests_hidden
 * @property {number | null} max_score
 * @property {string | null} cpu_time_limit
 * @property {string | null} wall_time_limit
 * @property {number | null} memory_limit
 * @property {Record<string, { time_factor: number } | undefined> | null} languages
 * @property {string | null} input_file
 * @property {string | null} output_file
 * @property {"verifying" | "ready" | "broken"} state
 * @property {string | null} state_message
 */

/** @type {Problem | undefined} */
let problem;

export const shownProblem = () => problem;

/** @param {string} id */
const pathOf = id => `problems/${encodeURIComponent(id)}`;

/** @param {unknown} error */
function unlessMissing(error) {
  if (error instanceof Refusal && error.status === 404) return undefined;
  throw error;
}

/**
 * @param {string} id
 * @returns {Promise<Problem | undefined>}
 */
export const readProblem = id => callForJson(pathOf(id)).catch(unlessMissing);

/** @param {Problem | undefined} summary */
export function showProblem(summary) {
  problem = summary;
  if (!summary) return void fill(find("div", "problem"));
  const { id, name, tests_total, tests_hidden, max_score, input_file, output_file, state, state_message } = summary;
  const facts = [
    counted(tests_total, "case") + (tests_hidden > 0 ? `, ${count(tests_hidden)} hidden` : ""),
    max_score !== null && counted(max_score, "point"),
    input_file && `reads ${input_file}`,
    output_file && `writes ${output_file}`,
  ];
  fill(find("div", "problem"),
    element("h2", {}, name ?? id),
    hint(facts.filter(Boolean).join(" · ")),
    state === "broken" && element("p", {}, badge("Broken", "bad"), " ", hint(state_message)));
}

/**
 * What the problem says of a language, or nothing if it does not allow it.
 * @param {string} slug
 */
export const termsOf = slug => (problem?.languages ? problem.languages[slug] ?? problem.languages["*"] : { time_factor: 1 });

/**
 * The code that a program starts from: the problem's if it has any, or else the language's.
 * @param {import("./workspace.js").Language} language
 * @returns {Promise<string>}
 */
export async function starterFor({ id, starter }) {
  const own = problem && await callForJson(`${pathOf(problem.id)}/starter?language_id=${id}`).catch(unlessMissing);
  return own?.source_code ?? starter;
}
