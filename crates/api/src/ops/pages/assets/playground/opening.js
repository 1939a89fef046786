// Shows the work that the page's address names. It never runs anything.

import { find } from "../shared/dom.js";
import { lasting } from "../shared/storage.js";
import { openCases } from "./cases.js";
import * as drafts from "./drafts.js";
import { readLink } from "./link.js";
import { showOrigin } from "./origin.js";
import { readProblem, showProblem } from "./problem.js";
import { recall } from "./recall.js";
import { openSession, resume, watch } from "./session.js";
import { shownTab, showTab } from "./tabs.js";
import { openProgram, program } from "./workspace.js";

/**
 * @typedef {object} Opening
 * @property {drafts.Place} place
 * @property {drafts.Work} [given]
 * @property {import("./problem.js").Problem} [problem]
 * @property {string} [token] Of the submission whose result belongs to the work.
 */

/** Counts the openings, so that a slow one does not replace a later one. */
let turn = 0;

/** The user's own drafts need nothing from the server. */
export const openOwnDrafts = () => show({ place: { kind: "own" } });

export async function openAddress() {
  const [main, mine] = [find("main", "playground"), ++turn];
  // Whatever were typed meanwhile would go into other work than it was meant for.
  main.inert = true;
  try {
    const opening = await fetchWork(await readLink(location.hash));
    if (mine !== turn) return;
    await show(opening);
    if (opening.token) watch(shownTab(), opening.token);
    else resume();
  } finally {
    if (mine === turn) main.inert = false;
  }
  const [language, problem] = [drafts.current("language"), drafts.current("problem")];
  if (!program() && drafts.currentPlace().kind === "link") {
    throw new Error(`This program is in ${language}, which ${problem ? "the problem does not take, or " : ""}is not installed here.`);
  }
}

/**
 * @param {import("./link.js").Link} link
 * @returns {Promise<Opening>}
 */
async function fetchWork(link) {
  switch (link.kind) {
    case "none":
      return { place: { kind: "own" } };
    case "program":
      return fromLink(link.shared);
    case "submission":
      return { ...await fromLink(await recall(link.id)), token: link.id };
    case "copy": {
      if (!drafts.copies().some(copy => copy.id === link.id)) throw new Error("This copy is not saved in this browser.");
      const id = lasting.get(`copy:${link.id}:problem`);
      return { place: { kind: "copy", id: link.id }, problem: id ? await readProblem(id) : undefined };
    }
    case "problem": {
      const problem = await readProblem(link.id);
      if (!problem) throw new Error(`There is no problem "${link.id}" on this server.`);
      const language = link.language ? { language: link.language } : {};
      return { place: { kind: "problem", id: link.id }, given: { problem: link.id, tab: "tests", ...language }, problem };
    }
  }
}

/**
 * @param {import("./link.js").Shared & { withheld?: string[] }} shared
 * @returns {Promise<Opening>}
 */
async function fromLink({ language = "an unknown language", source, cases, problem = "", images, attributes, limits, withheld, ...texts }) {
  const given = {
    language,
    [`draft:${language}`]: source,
    stdin: texts.stdin,
    function: texts.function,
    cases: JSON.stringify(cases),
    problem,
    images: images ? "yes" : "",
    attributes: JSON.stringify(attributes),
    limits: JSON.stringify(limits),
    withheld: withheld?.join(", "),
    tab: cases ? "tests" : "run",
  };
  return { place: { kind: "link" }, given, problem: problem ? await readProblem(problem) : undefined };
}

/** @param {Opening} opening */
function show({ place, given = {}, problem }) {
  drafts.open(place, given);
  showProblem(problem);
  openCases();
  openSession();
  showTab((given.tab ?? drafts.load("tab")) === "tests" ? "tests" : "run");
  showOrigin();
  return openProgram(given.language);
}
