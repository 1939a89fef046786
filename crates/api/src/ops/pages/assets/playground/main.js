// Wires the playground's controls, and keeps an eye on a server that is not ready.

import { causeOf, NOT_ANSWERING, readStatus, Refusal, whenSlow } from "../shared/api.js";
import { button, find, notify } from "../shared/dom.js";
import { askForKeys, whenKeysChange } from "../shared/keys.js";
import { obstacle } from "./advice.js";
import { openAddress, openOwnDrafts } from "./opening.js";
import { resume, start, stop } from "./session.js";
import { copyCurl, copyLink } from "./sharing.js";
import { program, refresh } from "./workspace.js";

const RETRY_DELAY = 3000;
const PANES = ["program", "outcome"];
const main = find("main", "playground");
let timer = 0;
let isChecking = false;
/** A link waits until the server has answered, and so has the right API key. */
let isLinkWaiting = location.hash !== "";
/** What was wrong with the last link or copying, until the user moves on. */
let passingTrouble = "";

/** Looks again for as long as something is wrong, or languages may still be coming. */
async function check() {
  if (isChecking) return;
  isChecking = true;
  clearTimeout(timer);
  const answered = whenSlow(() => notify(NOT_ANSWERING));
  try {
    const status = await readStatus();
    const installed = await refresh();
    const isWarm = status.workers.every(worker => worker.warm);
    const lack = isWarm
      ? "No language is installed. Where a worker runs, run: gavel languages install python"
      : "The worker is still trying its languages.";
    const trouble = obstacle(status) ?? (installed === 0 ? lack : undefined);
    if (isLinkWaiting) await followLink();
    else resume();
    notify(trouble ?? passingTrouble);
    if (trouble || !isWarm) timer = setTimeout(check, RETRY_DELAY);
  } catch (error) {
    const lacksKey = error instanceof Refusal && error.status === 401;
    notify(causeOf(error), lacksKey && button("Enter it", () => askForKeys(), { class: "small" }));
    if (!lacksKey) timer = setTimeout(check, RETRY_DELAY);
  }
  answered();
  isChecking = false;
}

async function followLink() {
  isLinkWaiting = false;
  notify((passingTrouble = await openAddress().then(() => "", causeOf)));
}

/** @param {(program: import("./workspace.js").Program) => Promise<unknown>} action */
function withProgram(action) {
  const shown = program();
  if (shown) action(shown).catch(error => notify((passingTrouble = causeOf(error))));
}

/**
 * On a phone, either pane can have the other's room as well.
 * @param {string} wanted
 */
function enlarge(wanted) {
  for (const pane of PANES) find("button", `enlarge-${pane}`).ariaPressed = String(pane === wanted);
  main.dataset.enlarged = wanted;
}

function begin() {
  if (main.dataset.enlarged === "program") enlarge("");
  start();
}

for (const pane of PANES) {
  find("button", `enlarge-${pane}`).addEventListener("click", () => enlarge(main.dataset.enlarged === pane ? "" : pane));
}
// The second click of a double click would start it all again.
find("button", "start").addEventListener("click", ({ detail }) => detail > 1 || begin());
find("button", "stop").addEventListener("click", stop);
find("button", "copy-link").addEventListener("click", () => withProgram(copyLink));
find("button", "copy-curl").addEventListener("click", () => withProgram(copyCurl));
addEventListener("keydown", event => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || main.inert || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  if (!event.repeat) begin();
});
main.addEventListener("input", () => passingTrouble && notify((passingTrouble = "")));
addEventListener("hashchange", followLink);
whenKeysChange(check);
main.inert = isLinkWaiting;
openOwnDrafts();
check();
