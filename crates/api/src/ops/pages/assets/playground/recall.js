// Turns a stored submission back into work.

import { callForJson, Refusal } from "../shared/api.js";
import { decodeText, isText } from "../shared/base64.js";
import { LIMIT_NAMES, pick } from "./request.js";

/**
 * @typedef {{ input: string, answer: string | null, name?: string, group?: string, points?: number }} StoredCase
 * @typedef {object} Tests What the API's own fields leave out.
 * @property {string} [language]
 * @property {boolean} has_cases
 * @property {string} [problem]
 * @property {{ name?: string }} [function]
 * @property {(StoredCase | null)[]} cases
 * @property {Record<string, unknown>} attributes
 * @property {string[]} withheld
 */

const OPTIONS = ["additional_files", "command_line_arguments", "compiler_options", "redirect_stderr_to_stdout"];
const TEXTS = ["source_code", "stdin", "expected_output"];

/**
 * @template Value
 * @param {Value} value
 * @returns {Value}
 */
const withoutNulls = value => JSON.parse(JSON.stringify(value, (_, it) => it ?? undefined));

/**
 * @param {string} token
 * @returns {Promise<import("./link.js").Shared & { withheld: string[] }>}
 */
export async function recall(token) {
  const [fields, found] = await Promise.all([
    callForJson(`submissions/${token}?base64_encoded=true&fields=${["language", ...TEXTS, ...OPTIONS, ...LIMIT_NAMES]}`),
    callForJson(`pages/submissions/${token}`),
  ]).catch(error => {
    const isGone = error instanceof Refusal && error.status === 404;
    throw isGone ? new Error("This submission does not exist, or is no longer kept.") : error;
  });
  /** @type {Tests} */
  const tests = withoutNulls(found);
  const { function: declared, attributes, withheld } = tests;
  if (!TEXTS.every(name => isText(fields[name]))) withheld.push("bytes that are not UTF-8");
  // These are what a function gets anyway.
  if (declared) attributes.optimize = false;
  if (declared && JSON.stringify(attributes.checker) === '{"type":"json"}') attributes.checker = undefined;

  const stdin = decodeText(fields.stdin);
  const single = fields.expected_output !== null && [{ input: stdin, answer: decodeText(fields.expected_output) }];
  const cases = tests.has_cases ? tests.cases : single || undefined;
  return {
    language: tests.language ?? fields.language?.name,
    source: decodeText(fields.source_code),
    stdin,
    cases: cases?.map(it => it && asCase(it, Boolean(declared))),
    function: declared && (Object.keys(declared).length === 1 ? declared.name : JSON.stringify(declared)),
    problem: tests.problem,
    attributes: { ...attributes, ...pick(fields, OPTIONS) },
    limits: tests.problem ? {} : Object.fromEntries(LIMIT_NAMES.map(name => [name, Number(fields[name])])),
    withheld,
  };
}

/**
 * @param {StoredCase} stored
 * @param {boolean} isCall
 * @returns {import("./cases.js").Case}
 */
const asCase = ({ input, answer, name, group, points }, isCall) => ({
  stdin: isCall ? input.slice(1, -1) : input,
  expected_output: answer ?? "",
  // An empty field stands for any output, so an answer that is truly empty is kept beside it.
  more: { name, group, points: points === 1 ? undefined : points, expected_output: answer === "" ? "" : undefined },
});
