// Runs and judges the work. The console and the tests each have one thing going at a time.

import { causeOf } from "../shared/api.js";
import { badge, fill, find, hint, say } from "../shared/dom.js";
import { ofThisTab } from "../shared/storage.js";
import { dropUnknownCases } from "./cases.js";
import * as drafts from "./drafts.js";
import { Judging } from "./judging.js";
import { canBeLive, limitsOf, requestBody } from "./request.js";
import { inConsole, onCards } from "./results.js";
import { LiveRun } from "./run.js";
import { shownTab, TABS, whenTabChanges } from "./tabs.js";
import { program } from "./workspace.js";

/** @typedef {import("./tabs.js").Tab} Tab */

/** @type {Record<Tab, drafts.Key[]>} Beside the program, what each tab's result depends on. */
const INPUTS = { run: ["stdin"], tests: ["cases", "function"] };
const VIEWS = { run: inConsole, tests: onCards };
const prepared = find("textarea", "stdin");
const imagesBox = find("input", "wants-images");
const stopButton = find("button", "stop");
/** @type {Partial<Record<Tab, LiveRun | Judging>>} */
const activities = {};
/** @type {string | undefined} */
let lastLanguage;

export function stop() {
  activities[shownTab()]?.stop();
  showControls();
}

/** What the console's program was given, or would be. */
export const input = () => drafts.current("stdin") || (activities.run instanceof LiveRun ? activities.run.typed : "");

/** The submission whose result the shown tab has, if that is still about the work. */
export function shownToken() {
  const activity = activities[shownTab()];
  return activity instanceof Judging && !activity.isOutdated ? activity.token : undefined;
}

export function start() {
  const shown = program();
  if (!shown) return;
  if (shownTab() === "tests" || !canBeLive(shown)) return submit(shownTab());
  occupy("run", () => new LiveRun(shown, drafts.current("stdin"), { submit: () => submit("run"), submitForImages }));
}

function submitForImages() {
  imagesBox.checked = true;
  drafts.remember("images", "yes");
  submit("run");
}

/** @param {Tab} tab */
function submit(tab) {
  const [shown, earlier] = [program(), activities[tab]];
  const isUnderWay = earlier instanceof Judging && !earlier.hasEnded && !earlier.isOutdated;
  if (!shown || isUnderWay) return;
  // A submission cannot be typed to, so it gets what the last run was told.
  if (tab === "run" && input() !== drafts.current("stdin")) drafts.save("stdin", showInput(input()));
  try {
    const body = requestBody(shown, tab, input());
    if (tab === "tests") dropUnknownCases();
    occupy(tab, () => new Judging(VIEWS[tab](), { body, whenTaken: token => ofThisTab.set(`judged:${tab}`, `${token} ${body}`) }));
  } catch (error) {
    say(find("p", `${tab}-state`), badge("Not sent", "bad"), hint(causeOf(error)));
  }
}

/**
 * @param {Tab} tab
 * @param {string} token
 */
export const watch = (tab, token) => occupy(tab, () => new Judging(VIEWS[tab](), { token }));

/** Shows again what this tab last had judged, if the work is still the same, so a reload loses no result. */
export function resume() {
  const shown = program();
  for (const tab of TABS) {
    const [, token, body] = /^(\S+) ([^]*)/.exec(ofThisTab.get(`judged:${tab}`) ?? "") ?? [];
    try {
      if (shown && token && !activities[tab] && body === requestBody(shown, tab, input())) watch(tab, token);
    } catch {
      // Work that cannot be judged is not what was.
    }
  }
}

/** @param {Tab} tab */
function leave(tab) {
  const activity = activities[tab];
  if (activity instanceof Judging) activity.abandon();
  else activity?.stop();
  delete activities[tab];
}

/**
 * @param {Tab} tab
 * @param {() => LiveRun | Judging} make
 */
async function occupy(tab, make) {
  leave(tab);
  const activity = (activities[tab] = make());
  showControls();
  await activity.start();
  showControls();
}

/** Clears both tabs for the work that was just opened. */
export function openSession() {
  for (const tab of TABS) {
    leave(tab);
    VIEWS[tab]();
  }
  showInput(drafts.load("stdin"));
  imagesBox.checked = drafts.load("images") !== "";
  showControls();
}

/** @param {string} text */
function showInput(text) {
  find("details", "prepared").open = text !== "";
  prepared.value = text;
  return text;
}

function showControls() {
  const isIdle = activities[shownTab()]?.hasEnded ?? true;
  if (isIdle && document.activeElement === stopButton) find("button", "start").focus();
  stopButton.disabled = isIdle;

  const shown = program();
  const limits = shown && limitsOf(shown, shownTab());
  const seconds = (/** @type {number} */ time) => `${Number(Number(time).toFixed(3))}\u00a0s`;
  fill(find("span", "limits"), limits &&
    `Limits: ${seconds(limits.cpu_time_limit)}\u00a0CPU, ${seconds(limits.wall_time_limit)}\u00a0wall, ${Math.round(limits.memory_limit / 1024)}\u00a0MB`);
}

drafts.whenChanged(key => {
  const isOtherLanguage = key === "language" && lastLanguage !== drafts.current(key);
  if (isOtherLanguage) lastLanguage = drafts.current(key);
  for (const tab of TABS) {
    const activity = activities[tab];
    if (activity instanceof Judging && (isOtherLanguage || key.startsWith("draft:") || INPUTS[tab].includes(key))) activity.outdate();
  }
  showControls();
});
whenTabChanges(() => drafts.remember("tab", shownTab()));
prepared.addEventListener("input", () => drafts.save("stdin", prepared.value));
imagesBox.addEventListener("change", () => drafts.remember("images", imagesBox.checked ? "yes" : ""));
