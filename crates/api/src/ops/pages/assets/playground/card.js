// One test case on the page: its two fields, and what came of it.

import { decodeText, fromBase64 } from "../shared/base64.js";
import { button, element, fill, hint } from "../shared/dom.js";
import { counted, usage, verdictBadge } from "../shared/format.js";
import { beyondVerdict } from "./advice.js";
import { diff } from "./diff.js";
import { rendered } from "./screen.js";

/**
 * @typedef {import("./submission.js").CaseResult} CaseResult
 * @typedef {import("./cases.js").Case} Case
 */

/** The server cuts a case's output to this. */
const SHOWN_BYTES = 4096;
/** For each kind of case, the titles of its two fields and their placeholders. */
const FIELDS = {
  streams: [["Input", ""], ["Expected output", "Anything"]],
  function: [["Arguments", '[2, 7], "text"'], ["Expected value", "[0, 1]"]],
  class: [["Calls", '["Stack"], ["push", 1]'], ["Expected values", "[null, null]"]],
};

export class Card {
  #title = element("h2");
  #verdict = element("span", { class: "verdict" });
  #findings = element("div", { class: "findings" });
  #given;
  #label;

  /**
   * @param {number} index
   * @param {Case | null} given A hidden case, or a problem's, shows only its result.
   * @param {keyof typeof FIELDS} kind
   * @param {{ edited: () => void, remove: () => void }} actions
   */
  constructor(index, given, kind, { edited, remove }) {
    this.#given = given;
    this.#label = `Case ${index + 1}`;
    const fields = given && /** @type {const} */ (["stdin", "expected_output"]).map((key, at) => {
      const [title, usual] = FIELDS[kind][at];
      const placeholder = given.more?.[key] === "" ? "Nothing" : usual;
      const field = element("textarea", { rows: 2, wrap: "off", spellcheck: "false", autocapitalize: "off", placeholder });
      field.value = given[key];
      field.addEventListener("input", () => {
        given[key] = field.value;
        edited();
      });
      return element("label", { class: "field" }, title, field);
    });
    this.node = element("div", { class: "case", role: "group", "aria-label": this.#label },
      element("header", {}, this.#title, this.#verdict,
        given && button("Remove", remove, { class: "quiet small", "aria-label": `Remove case ${index + 1}` })),
      fields && element("div", { class: "pair" }, ...fields),
      this.#findings);
  }

  /**
   * What an older program printed still helps to mend it, so that stays. Its verdict does not.
   * @param {CaseResult | undefined} result
   * @param {boolean} isOutdated
   */
  show(result, isOutdated) {
    const { name, group } = this.#given?.more ?? {};
    this.#title.textContent = result?.name ?? (name ? String(name) : this.#label);
    const earnsUsual = result?.points === undefined || result.points === Number(result.verdict === "accepted");
    const judged = isOutdated ? undefined : result;
    const facts = [
      group && `group ${group}`,
      judged && (isHidden(judged) ? "hidden" : usage(judged)),
      judged && !earnsUsual && counted(judged.points ?? 0, "point"),
    ];
    fill(this.#verdict, judged && verdictBadge(judged.verdict), hint(facts.filter(Boolean).join(" · ")));
    fill(this.#findings, ...(result ? findings(result, this.#given) : []));
    this.#findings.classList.toggle("outdated", isOutdated);
  }
}

/**
 * Only a hidden case runs and shows no time.
 * @param {CaseResult} result
 */
export const isHidden = result => !["skipped", "compile_error", "cancelled"].includes(result.verdict) && result.time === null;

/**
 * @param {CaseResult} result
 * @param {Case | null} given
 */
function findings(result, given) {
  const [printed, isCall] = [decodeText(result.stdout), result.returned !== undefined];
  const isCut = Boolean(result.truncated) && fromBase64(result.stdout ?? "").length > SHOWN_BYTES - 4;
  const difference = !isCall && given && result.verdict === "wrong_answer" && diff(given.expected_output, printed, isCut);
  const isAsExpected = !isCall && result.verdict === "accepted" && Boolean(given?.expected_output);
  const message = beyondVerdict(result.verdict, decodeText(result.message));
  return [
    !given && block("Arguments", decodeText(result.arguments).replace(/^\[([^]*)\]$/, "$1"), "value"),
    !given && block("Expected value", decodeText(result.expected), "value"),
    block("Returned", decodeText(result.returned), "value"),
    difference ? element("div", { class: "field" }, legend(), difference) : !isAsExpected && block("Output", printed),
    block("Standard error", decodeText(result.stderr)),
    !difference && message && hint(message),
    result.truncated && !isAsExpected && hint("Only the start is shown. All of it was judged."),
  ];
}

const legend = () => element("span", { class: "legend" }, "Difference",
  element("span", { class: "expected" }, "− expected"),
  element("span", { class: "printed" }, "+ printed"));

/**
 * @param {string} title
 * @param {string} text
 * @param {"output" | "value"} kind Values are mostly short, and stand side by side.
 */
const block = (title, text, kind = "output") =>
  text && element("div", { class: `field ${kind}` }, title, element("pre", { class: "block", tabindex: 0 }, rendered(text)));
