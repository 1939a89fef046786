// The work as a submission, and the limits under which it runs.

import { cases, functionText } from "./cases.js";
import * as drafts from "./drafts.js";
import { IMAGE_PATTERNS } from "./images.js";
import { shownProblem, termsOf } from "./problem.js";
import { defaultLimits } from "./workspace.js";

/**
 * @typedef {import("./tabs.js").Tab} Tab
 * @typedef {import("./workspace.js").Program} Program
 * @typedef {import("./workspace.js").Limits} Limits
 */

/** What an opened submission brings along. A link could otherwise add a callback, or the network. */
const CARRIED = {
  program: ["additional_files", "command_line_arguments", "compiler_options", "optimize", "redirect_stderr_to_stdout"],
  run: ["output_files"],
  tests: ["checker", "share_process", "stop_on_failure"],
};
export const LIMIT_NAMES = ["cpu_time_limit", "wall_time_limit", "memory_limit"];

/**
 * The members with these names that are set.
 * @param {Record<string, unknown> | undefined} object
 * @param {string[]} names
 */
export const pick = (object, names) => Object.fromEntries(names.flatMap(name => (object?.[name] ? [[name, object[name]]] : [])));

/** @param {string[]} names */
export const attributes = (names = Object.values(CARRIED).flat()) => pick(drafts.parsed(drafts.current("attributes")), names);

/**
 * A live run takes none of those attributes, and gives no files back.
 * @param {Program} program
 */
export const canBeLive = ({ language }) =>
  language.live !== null && !drafts.current("images") && Object.keys(attributes([...CARRIED.program, ...CARRIED.run])).length === 0;

/**
 * @param {Program} program
 * @returns {Limits}
 */
const submissionLimits = ({ language }) => ({ ...language.limits, ...pick(drafts.parsed(drafts.current("limits")), LIMIT_NAMES) });

/**
 * @param {Program} program
 * @param {Tab} tab
 * @returns {Limits}
 */
export function limitsOf(program, tab) {
  const [{ live, limits, slug }, problem, defaults] = [program.language, shownProblem(), defaultLimits()];
  if (tab === "run" && live && canBeLive(program)) return { ...limits, wall_time_limit: live.wall_time_limit };
  if (tab === "run" || !problem || !defaults) return submissionLimits(program);
  const [cpu, factor] = [Number(problem.cpu_time_limit), termsOf(slug)?.time_factor ?? 1];
  const wall = Number(problem.wall_time_limit) || (cpu ? 2 * cpu + 1 : defaults.wall_time_limit);
  return {
    cpu_time_limit: factor * (cpu || defaults.cpu_time_limit),
    wall_time_limit: factor * wall,
    memory_limit: problem.memory_limit ?? defaults.memory_limit,
  };
}

/** JSON that is sent as the user wrote it, since JavaScript would round its large integers. */
class Verbatim {
  /**
   * @param {string} json
   * @param {string} complaint
   */
  constructor(json, complaint) {
    if (drafts.parsed(json) === undefined) throw new Error(complaint);
    this.json = json;
  }
}

/** @param {object} object */
const members = object => Object.entries(object).filter(([, value]) => value !== undefined)
  .map(([name, value]) => `${JSON.stringify(name)}: ${value instanceof Verbatim ? value.json : JSON.stringify(value)}`);

/**
 * @param {import("./cases.js").Case} given
 * @param {number} index
 */
function asCall({ stdin, expected_output, more }, index) {
  const [key, where] = [functionText().isClass ? "calls" : "arguments", `Case ${index + 1}:`];
  return {
    ...pick(more, ["name", "group"]),
    points: more?.points,
    [key]: new Verbatim(`[${stdin}]`, `${where} the ${key} must be JSON values, with commas between them.`),
    expected: new Verbatim(expected_output, `${where} the expected value must be JSON, such as 3, "text" or [1, 2].`),
  };
}

/** @param {import("./cases.js").Case} given */
const asStreams = ({ stdin, expected_output, more }) => ({ ...more, stdin, ...(expected_output && { expected_output }) });

/** @param {Program} program */
function tests({ language }) {
  const { text } = functionText();
  if (cases().length === 0) throw new Error("Add a case first.");
  if (text && !language.calls_functions) throw new Error(`A function cannot be called in ${language.name}.`);
  const lines = cases().map((it, index) => `    {${members(text ? asCall(it, index) : asStreams(it)).join(", ")}}`);
  return {
    ...attributes(CARRIED.tests),
    function: text.startsWith("{") ? new Verbatim(text, "The function must be a name, or an object in JSON.") : text || undefined,
    test_cases: new Verbatim(`[\n${lines.join(",\n")}\n  ]`, "The cases are damaged."),
  };
}

/**
 * The body of a `POST /submissions`. It throws if the work cannot be judged as it is.
 * @param {Program} program
 * @param {Tab} tab
 * @param {string} input Of the console.
 */
export function requestBody(program, tab, input) {
  const problem = tab === "tests" && drafts.current("problem");
  const rest = problem ? { problem, ...attributes(["additional_files", "stop_on_failure"]) } : {
    ...submissionLimits(program),
    ...attributes(CARRIED.program),
    ...(tab === "tests" ? tests(program) : {
      stdin: input || undefined,
      output_files: drafts.current("images") ? IMAGE_PATTERNS : undefined,
      ...attributes(CARRIED.run),
    }),
  };
  return `{\n  ${members({ language_id: program.language.id, source_code: program.source || undefined, ...rest }).join(",\n  ")}\n}`;
}
