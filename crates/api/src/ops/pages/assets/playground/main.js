// Wires the playground's controls, and keeps an eye on a server that is not ready.

import { causeOf, readStatus, Refusal } from "../shared/api.js";
import { button, find, notify } from "../shared/dom.js";
import { askForTokens, whenTokensChange } from "../shared/tokens.js";
import { obstacle } from "./advice.js";
import { copyCurl, copyLink, forgetLink, openLink, start, stop } from "./session.js";
import { program, refresh } from "./workspace.js";

const RETRY_DELAY = 3000;
let timer = 0;
let isChecking = false;
let hasOpenedLink = false;
/** What was wrong with the last link, until the user moves on. */
let linkTrouble = "";

/** Looks again for as long as something is wrong, or languages may still be coming. */
async function check() {
  if (isChecking) return;
  isChecking = true;
  clearTimeout(timer);
  try {
    const status = await readStatus();
    const installed = await refresh();
    const isWarm = status.workers.every(worker => worker.warm);
    const lack = isWarm
      ? "No language is installed. Where a worker runs, run: gavel languages install python"
      : "The worker is still trying its languages.";
    const trouble = obstacle(status) ?? (installed === 0 ? lack : undefined);
    if (!hasOpenedLink) await followLink();
    hasOpenedLink = true;
    notify(trouble ?? linkTrouble);
    if (trouble || !isWarm) timer = setTimeout(check, RETRY_DELAY);
  } catch (error) {
    const lacksToken = error instanceof Refusal && error.status === 401;
    notify(causeOf(error), lacksToken && button("Enter it", () => askForTokens(), { class: "small" }));
    if (!lacksToken) timer = setTimeout(check, RETRY_DELAY);
  }
  isChecking = false;
}

async function followLink() {
  linkTrouble = await openLink().then(() => "", causeOf);
  notify(linkTrouble);
}

/** @param {(program: import("./workspace.js").Program) => Promise<unknown> | undefined} action */
function withProgram(action) {
  const shown = program();
  if (shown) action(shown)?.catch(error => notify(causeOf(error)));
}

function begin() {
  withProgram(start);
  // On a narrow screen the outcome lies beneath the editor.
  find("section", "outcome").scrollIntoView({ block: "nearest" });
}

find("button", "start").addEventListener("click", begin);
find("button", "stop").addEventListener("click", stop);
find("button", "copy-link").addEventListener("click", () => withProgram(copyLink));
find("button", "copy-curl").addEventListener("click", () => withProgram(copyCurl));
addEventListener("keydown", event => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  if (!event.repeat) begin();
});
document.querySelector("main")?.addEventListener("input", ({ target }) => {
  if (target === find("input", "line")) return;
  forgetLink();
  if (linkTrouble) notify((linkTrouble = ""));
});
addEventListener("hashchange", followLink);
whenTokensChange(check);
check();
