// The test cases, as the user edits them.

import { button, element, fill, find } from "../shared/dom.js";
import { lasting } from "../shared/storage.js";

/** @typedef {{ stdin: string, expected_output: string }} Case */

const MAX_CASES = 1000;
/** Every starter program passes it. */
const FIRST = { stdin: "", expected_output: "hello, world" };

const list = find("div", "cases");
const addButton = find("button", "add-case");
/** @type {Card[]} */
let cards = [];

export class Card {
  title = element("h2");
  verdict = element("span", { class: "verdict" });
  findings = element("div", { class: "findings" });
  stdin = field();
  expected = field();
  remover = button("Remove", () => remove(this), { class: "quiet small" });
  /** Whether the result that is on its way is still about what the card says. */
  awaitsResult = false;

  /** @param {Case} [known] A submission does not give its cases back, so a card may have none. */
  constructor(known) {
    this.isKnown = known !== undefined;
    this.stdin.value = known?.stdin ?? "";
    this.expected.value = known?.expected_output ?? "";
    this.expected.placeholder = "Anything";
    this.node = element("div", { class: "case", role: "group" },
      element("header", {}, this.title, this.verdict, this.remover),
      this.isKnown && element("div", { class: "pair" },
        element("label", { class: "field" }, "Input", this.stdin),
        element("label", { class: "field" }, "Expected output", this.expected)),
      this.findings);
    this.node.addEventListener("input", () => {
      this.reset();
      save();
    });
  }

  reset() {
    this.awaitsResult = false;
    fill(this.verdict);
    fill(this.findings);
  }
}

const field = () => element("textarea", { rows: 2, wrap: "off", spellcheck: "false", autocapitalize: "off" });

/** @returns {Case[]} */
export const cases = () =>
  cards.filter(card => card.isKnown).map(card => ({ stdin: card.stdin.value, expected_output: card.expected.value }));

/** @param {(Case | undefined)[]} shown */
export function showCases(shown) {
  cards = shown.map(known => new Card(known));
  fill(list, ...cards.map(card => card.node));
  number();
  return [...cards];
}

/** The cards of `cases()`, cleared for new results. They stay in place, and so does the focus. */
export function cardsToJudge() {
  for (const card of cards) {
    if (card.isKnown) card.reset();
    else card.node.remove();
  }
  cards = cards.filter(card => card.isKnown);
  number();
  return [...cards];
}

/**
 * The cases in something that was stored or came in a link, if it has the shape.
 * @param {unknown} value
 * @returns {Case[] | undefined}
 */
export function asCases(value) {
  const fits = Array.isArray(value) && value.length <= MAX_CASES &&
    value.every(it => typeof it?.stdin === "string" && typeof it.expected_output === "string");
  return fits ? value : undefined;
}

function number() {
  cards.forEach((card, index) => {
    card.title.textContent = card.node.ariaLabel = `Case ${index + 1}`;
    card.remover.ariaLabel = `Remove case ${index + 1}`;
  });
  addButton.disabled = cards.length >= MAX_CASES;
}

const save = () => lasting.set("cases", JSON.stringify(cases()));

/** @param {Card} card */
function remove(card) {
  cards = cards.filter(other => other !== card);
  card.node.remove();
  changed();
  addButton.focus();
}

function changed() {
  number();
  save();
  list.dispatchEvent(new Event("input", { bubbles: true }));
}

addButton.addEventListener("click", () => {
  const card = new Card({ stdin: "", expected_output: "" });
  cards.push(card);
  list.append(card.node);
  changed();
  card.stdin.focus();
});

function saved() {
  try {
    return asCases(JSON.parse(lasting.get("cases") ?? ""));
  } catch {
    return undefined;
  }
}

showCases(saved() ?? [FIRST]);
