// Shows a stored submission's progress: on the cases' cards, or in the console if it has none.

import { decodeText } from "../shared/base64.js";
import { badge, element, fill, find, hint, say, table } from "../shared/dom.js";
import { count, counted, usage, verdictBadge } from "../shared/format.js";
import { beyondVerdict } from "./advice.js";
import { isHidden } from "./card.js";
import { awaitResults, outdateResults, setResults, showFirstFailure } from "./cases.js";
import * as graph from "./graph.js";
import { figures, showImages } from "./images.js";
import { shownProblem } from "./problem.js";
import { rendered } from "./screen.js";
import * as terminal from "./terminal.js";

/**
 * @typedef {import("./submission.js").Result} Result
 * @typedef {import("./submission.js").Watcher & { state: HTMLElement, outdate?: () => void }} View
 */

/**
 * Clears the console.
 * @returns {View}
 */
export function inConsole() {
  const state = fill(find("p", "run-state"));
  terminal.clear();
  graph.clear();
  showImages([]);
  return {
    state,
    status: isRunning => say(state, badge(isRunning ? "Running" : "Queued", "busy")),
    result(result) {
      terminal.write("remark", decodeText(result.compile_output));
      terminal.write("stdout", decodeText(result.stdout));
      terminal.write("stderr", decodeText(result.stderr));
      showImages(result.artifacts ?? []);
      graph.add(result);
      terminal.paint();
      const made = result.artifacts && (result.artifacts.length > 0 ? `It made ${counted(result.artifacts.length, "file")}.` : "It made no image.");
      say(state, verdictBadge(result.verdict), hint(beyondVerdict(result.verdict, decodeText(result.message)) || (result.verdict === "accepted" && made)));
    },
  };
}

/**
 * Clears the cards.
 * @returns {View}
 */
export function onCards() {
  const [state, groups, build] = [fill(find("p", "tests-state")), fill(find("div", "groups")), find("pre", "build-output")];
  build.hidden = true;
  const total = awaitResults() || shownProblem()?.tests_total;
  let done = 0;
  const progress = () => say(state, badge("Judging", "busy"), hint(`${count(done)}${total ? ` of ${count(total)}` : ""} done`));
  return {
    state,
    status: isRunning => (isRunning ? progress() : say(state, badge("Queued", "busy"))),
    test(index, result) {
      setResults(index, [result]);
      done = index + 1;
      progress();
    },
    result(result) {
      // A single run with an expected output is shown as one case.
      setResults(0, result.test_results ?? (total === 1 && result.time !== null ? [result] : []));
      const said = decodeText(result.compile_output);
      fill(build, rendered(said)).hidden = !said;
      fill(groups, groupTable(result), Boolean(result.artifacts?.length) && element("div", { class: "images" }, ...figures(result.artifacts ?? [])));
      say(state, verdictBadge(result.verdict), hint(summary(result)));
      if (groups.hasChildNodes() || result.verdict === "compile_error") find("div", "scroller").scrollTo(0, 0);
      if (!groups.hasChildNodes()) showFirstFailure();
    },
    outdate() {
      groups.querySelector("table")?.remove();
      outdateResults();
    },
  };
}

/** @param {{ score: number | null, max_score: number | null }} scored */
const outOf = ({ score, max_score }) => count(score ?? 0) + (max_score === null ? "" : ` of ${count(max_score)}`);

/** @param {Result} result */
function summary(result) {
  const { test_results: results, tests_passed: passed, score, max_score } = result;
  if (!results) return usage(result) || beyondVerdict(result.verdict, decodeText(result.message));
  return [
    `${count(passed ?? 0)} of ${counted(results.length, "case")} passed`,
    // Where each case earns one point, the score would say the same again.
    (score !== passed || max_score !== results.length) && `score ${outOf(result)}`,
    usage(result) && usage(result) + (results.some(isHidden) || shownProblem()?.tests_hidden ? " (rounded up)" : ""),
  ].filter(Boolean).join(" · ");
}

/** @param {Result} result */
const groupTable = ({ group_results: groups }) => groups && groups.length > 0 &&
  table(["Group", "Verdict", "Score"], groups.map(group => [group.name, verdictBadge(group.verdict), outOf(group)]));
