// What the user can do with a program: run it, judge it, share it, or open one that was shared.

import { callForJson, Refusal } from "../shared/api.js";
import { decodeText } from "../shared/base64.js";
import { copy } from "../shared/copy.js";
import { asCurl } from "../shared/curl.js";
import { fill, find, hint } from "../shared/dom.js";
import { cardsToJudge, cases, showCases } from "./cases.js";
import { Judging } from "./judging.js";
import { readLink, writeLink } from "./link.js";
import { inConsole, onCards } from "./results.js";
import { LiveRun } from "./run.js";
import { read, submit } from "./submission.js";
import { shownTab, showTab } from "./tabs.js";
import { borrow, canWait } from "./workspace.js";

/** @typedef {import("./workspace.js").Program} Program */

const prepared = find("textarea", "stdin");
const stopButton = find("button", "stop");
/** @type {LiveRun | Judging | undefined} */
let current;
/** @type {{ tab: import("./tabs.js").Tab, link: URL } | undefined} The submission that is shown. */
let stored;
/** Counts changes, so that a link which arrives after one is not taken for what is shown. */
let revision = 0;

export const stop = () => current?.stop();

/** The page no longer shows what its address names. */
export function forgetLink() {
  revision++;
  stored = undefined;
  if (location.hash) history.replaceState(null, "", location.pathname);
}

/** @param {Program} program */
export function start(program) {
  if (shownTab() === "run") {
    if (stored?.tab === "run") forgetLink();
    return occupy(() => new LiveRun(() => store(program)), run => run.start(program, prepared.value));
  }
  if (cases().length > 0) return store(program);
  return void fill(find("p", "tests-state"), hint("Add a case first."));
}

/**
 * One thing runs at a time.
 * @template {LiveRun | Judging} Activity
 * @param {() => Activity} make
 * @param {(activity: Activity) => Promise<unknown>} perform
 */
async function occupy(make, perform) {
  current?.abandon();
  const activity = (current = make());
  stopButton.disabled = false;
  await perform(activity);
  if (current !== activity) return;
  if (document.activeElement === stopButton) find("button", "start").focus();
  stopButton.disabled = true;
}

/** What the program was given, or would be. */
const input = () => prepared.value || (current instanceof LiveRun ? current.typed : "");

/**
 * The shown tab as a submission's attributes.
 * @param {Program} program
 */
function attributes({ language, source }) {
  const test_cases = cases().map(it => ({ stdin: it.stdin, expected_output: it.expected_output || undefined }));
  const given = shownTab() === "tests" && test_cases.length > 0 ? { test_cases } : { stdin: input() || undefined };
  return { language_id: language.id, source_code: source, ...given };
}

/** @param {Program} program */
function store(program) {
  forgetLink();
  const [tab, before] = [shownTab(), revision];
  const judged = tab === "tests" ? cases() : undefined;
  const token = submit(attributes(program)).then(async submission => {
    const link = await writeLink({ submission, cases: judged });
    if (revision === before) {
      stored = { tab, link };
      history.replaceState(null, "", link.hash);
    }
    return submission;
  });
  return watch(token, judged && cardsToJudge());
}

/**
 * @param {Promise<string>} token
 * @param {import("./cases.js").Card[]} [cards]
 */
const watch = (token, cards) =>
  occupy(() => new Judging(cards ? onCards(cards) : inConsole()), judging => judging.start(token));

/** @param {Program} program */
export async function copyLink({ language, source }) {
  if (stored?.tab === shownTab()) return copy(stored.link.href, "Copied a link to this submission and its result.");
  const given = shownTab() === "tests" ? { cases: cases() } : { stdin: input() };
  const link = await writeLink({ language: language.slug, source, ...given });
  return copy(link.href, "Copied a link that holds this program and its input.");
}

/** @param {Program} program */
export function copyCurl(program) {
  const command = asCurl({
    method: "POST",
    path: canWait() ? "submissions?wait=true" : "submissions",
    headers: [["Content-Type", "application/json"]],
    body: JSON.stringify(attributes(program), null, 2),
  });
  return copy(command, "Copied the curl command.");
}

/** Shows what the page's address names. It never runs anything. */
export async function openLink() {
  const link = await readLink(location.hash);
  if (!link) return;
  current?.abandon();
  const { submission } = link;
  const shown = submission ? await recall(submission, link.cases) : link;
  prepared.value = shown.stdin ?? "";
  find("details", "prepared").open = prepared.value !== "";
  showTab(shown.cases ? "tests" : "run");
  const isInstalled = borrow(shown.language ?? "", shown.source ?? "");
  stored = submission ? { tab: shownTab(), link: new URL(location.href) } : undefined;
  const cards = shown.cases && showCases(shown.cases);
  if (submission) watch(Promise.resolve(submission), cards);
  else fill((cards ? onCards(cards) : inConsole()).state);
  if (!isInstalled) throw new Error(`This program is in ${shown.language}, which is not installed here.`);
}

/**
 * @param {string} token
 * @param {import("./cases.js").Case[]} [known]
 */
async function recall(token, known) {
  const { language, source_code, stdin, tests_total } = await read(token).catch(error => {
    const isGone = error instanceof Refusal && error.status === 404;
    throw isGone ? new Error("This submission does not exist, or is no longer kept.") : error;
  });
  /** @type {{ id: number, slug: string }[]} Several ids can stand for one language. */
  const installed = await callForJson("languages?fields=*");
  return {
    language: installed.find(it => it.id === language.id)?.slug ?? language.name,
    source: decodeText(source_code),
    stdin: decodeText(stdin),
    cases: tests_total ? Array.from({ length: tests_total }, (_, index) => known?.[index]) : undefined,
  };
}
