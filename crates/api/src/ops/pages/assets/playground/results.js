// Shows a stored submission's progress: on the cases' cards, or in the console if it has none.

import { decodeText, fromBase64 } from "../shared/base64.js";
import { badge, element, fill, find, hint } from "../shared/dom.js";
import { counted, usage, verdictBadge } from "../shared/format.js";
import { diff } from "./diff.js";
import * as graph from "./graph.js";
import * as terminal from "./terminal.js";

/** @typedef {import("./submission.js").Watcher & { state: HTMLElement }} View */

/** The server cuts a case's output to this. */
const SHOWN_BYTES = 4096;

/** @returns {View} */
export function inConsole() {
  const state = find("p", "run-state");
  terminal.clear();
  graph.clear();
  return {
    state,
    status: isRunning => fill(state, badge(isRunning ? "Running" : "Queued", "busy")),
    result(result) {
      terminal.write("remark", decodeText(result.compile_output));
      terminal.write("stdout", decodeText(result.stdout));
      terminal.write("stderr", decodeText(result.stderr));
      terminal.paint();
      graph.add(result);
      fill(state, verdictBadge(result.verdict), hint(decodeText(result.message)));
    },
  };
}

/**
 * @param {import("./cases.js").Card[]} cards
 * @returns {View}
 */
export function onCards(cards) {
  const state = find("p", "tests-state");
  const build = find("pre", "build-output");
  build.hidden = true;
  for (const card of cards) card.awaitsResult = true;
  /** @param {number} done */
  const progress = done => fill(state, badge("Judging", "busy"), hint(`${done} of ${cards.length} done`));
  return {
    state,
    status: isRunning => (isRunning ? progress(0) : fill(state, badge("Queued", "busy"))),
    test(index, result) {
      showCase(cards[index], result);
      progress(index + 1);
    },
    result(result) {
      result.test_results?.forEach((each, index) => showCase(cards[index], each));
      build.textContent = decodeText(result.compile_output);
      build.hidden = !build.textContent;
      const figures = result.test_results?.some(isHidden) ? `${usage(result)} (rounded up)` : usage(result);
      const summary = result.test_results
        ? [`${result.tests_passed} of ${counted(result.test_results.length, "case")} passed`, figures]
        : [decodeText(result.message)];
      fill(state, verdictBadge(result.verdict), hint(summary.filter(Boolean).join(" · ")));
    },
  };
}

/**
 * @param {import("./cases.js").Card | undefined} card
 * @param {import("./submission.js").CaseResult} result
 */
function showCase(card, result) {
  if (!card?.awaitsResult) return;
  if (result.name) card.title.textContent = result.name;
  fill(card.verdict, verdictBadge(result.verdict), hint(isHidden(result) ? "hidden" : usage(result)));

  const printed = decodeText(result.stdout);
  const isCut = Boolean(result.truncated) && fromBase64(result.stdout ?? "").length > SHOWN_BYTES - 4;
  const difference = card.isKnown && result.verdict === "wrong_answer" && diff(card.expected.value, printed, isCut);
  const isAsExpected = result.verdict === "accepted" && card.expected.value !== "";
  const message = decodeText(result.message);
  fill(card.findings,
    difference ? element("div", { class: "field" }, legend(), difference) : !isAsExpected && block("Output", printed),
    block("Standard error", decodeText(result.stderr)),
    !difference && message && hint(message),
    result.truncated && !isAsExpected && hint("Only the start of the output is shown. All of it was judged."));
}

/**
 * Only a hidden case runs and shows no time.
 * @param {import("./submission.js").CaseResult} result
 */
const isHidden = result => result.verdict !== "skipped" && result.time === null;

const legend = () => element("span", { class: "legend" }, "Difference",
  element("span", { class: "expected" }, "− expected"),
  element("span", { class: "printed" }, "+ printed"));

/**
 * @param {string} title
 * @param {string} text
 */
const block = (title, text) =>
  text && element("div", { class: "field" }, title, element("pre", { class: "block", tabindex: 0 }, text));
