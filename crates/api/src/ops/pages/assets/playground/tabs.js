// The console and the tests, of which one is shown.

import { find } from "../shared/dom.js";

/** @typedef {"run" | "tests"} Tab */

/** @type {Tab[]} */
export const TABS = ["run", "tests"];
/** @type {Tab} */
let shown = "run";

const changes = new EventTarget();

export const shownTab = () => shown;

/** @param {() => void} listener */
export const whenTabChanges = listener => changes.addEventListener("change", listener);

/** @param {Tab} tab */
export function showTab(tab) {
  shown = tab;
  for (const each of TABS) {
    const handle = find("button", `${each}-tab`);
    handle.ariaSelected = String(each === tab);
    handle.tabIndex = each === tab ? 0 : -1;
    find("div", `${each}-panel`).hidden = each !== tab;
  }
  find("span", "start-label").textContent = tab === "run" ? "Run" : "Judge";
  changes.dispatchEvent(new Event("change"));
}

for (const tab of TABS) {
  const handle = find("button", `${tab}-tab`);
  handle.addEventListener("click", () => showTab(tab));
  handle.addEventListener("keydown", ({ key }) => {
    if (key !== "ArrowLeft" && key !== "ArrowRight") return;
    showTab(tab === "run" ? "tests" : "run");
    find("button", `${shown}-tab`).focus();
  });
}
