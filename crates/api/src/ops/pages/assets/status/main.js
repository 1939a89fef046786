// The status page, which refreshes for as long as it is looked at.

import { causeOf, NOT_ANSWERING, readStatus, Refusal, whenSlow } from "../shared/api.js";
import { badge, button, element, fill, find, notify, table } from "../shared/dom.js";
import { count, counted, duration } from "../shared/format.js";
import { askForKeys, whenKeysChange } from "../shared/keys.js";
import { showThroughput, showVerdicts, total } from "./activity.js";
import { empty, gauge, update } from "./parts.js";
import { showRecent } from "./recent.js";
import { showTenants, whenPageTurns } from "./tenants.js";

/** @typedef {import("../shared/api.js").Status} Status */

const INTERVAL = 5000;
const pause = find("button", "pause");
let timer = 0;
let isPaused = false;
/** Counts the refreshes, so that a slow one, perhaps with other keys, does not replace a later one. */
let turn = 0;

/** @param {Status} status */
function health({ maintenance, workers, queue }) {
  if (maintenance !== null) return badge("In maintenance", "warn");
  if (workers.length === 0) return badge("No worker is running", "bad");
  if (!queue.reachable) return badge("The queue is unreachable", "bad");
  // Rejudges wait too but take no room, so the queue may not be full even now.
  if (queue.waiting >= queue.capacity) return badge("The queue is very long", "bad");
  if (workers.every(worker => worker.draining)) return badge("Stopping", "warn");
  return workers.some(worker => worker.warm) ? badge("Ready", "good") : badge("Warming up", "busy");
}

/** @param {Status} status */
function showFigures({ queue, workers, activity }) {
  const sum = (/** @type {"busy" | "slots" | "live_runs"} */ key) => workers.reduce((all, worker) => all + worker[key], 0);
  const priorMinute = total(activity.filter(it => it.minutes_ago === 1));
  const figures = [
    ["Waiting", count(queue.waiting),
      queue.waiting > 0 ? `the oldest for ${duration(queue.oldest_wait)}` : `room for ${count(queue.capacity)}`],
    ["Busy slots", `${sum("busy")} of ${sum("slots")}`, `on ${counted(workers.length, "worker")}, beside ${counted(sum("live_runs"), "live run")}`],
    ["Runs in the last hour", count(total(activity)), `${count(priorMinute)} in the prior minute`],
    ["Callbacks", count(queue.callbacks), "not yet delivered"],
  ];
  figures.forEach(([title, figure, detail], index) => {
    const list = find("dl", "figures");
    const card = list.children[index] ?? list.appendChild(element("div", { class: "card" }));
    if (card.textContent === title + figure + detail) return;
    fill(card, element("dt", {}, title), element("dd", { class: "figure" }, figure), element("dd", { class: "hint" }, detail));
  });
}

/** @param {Status} status */
function showWorkers({ workers }) {
  const rows = workers.map(({ name, slots, busy, live_runs, sandbox, warm, draining }, index) => [
    name ?? `Worker ${index + 1}`,
    draining ? badge("Draining", "warn") : warm ? badge("Ready", "good") : badge("Warming up", "busy"),
    element("span", {}, gauge(busy / (slots || 1), "info"), `${busy} of ${slots}`),
    count(live_runs),
    sandbox,
  ]);
  const none = empty("Submissions wait until a gavel-worker starts.");
  update(find("div", "workers"), rows.length > 0 ? table(["Name", "State", "Busy slots", "Live runs", "Sandbox"], rows) : none);
}

/**
 * The figures are then those of the last answer, and are dimmed.
 * @param {HTMLElement} state
 * @param {string} cause
 * @param {import("../shared/dom.js").Child} [remedy]
 */
function showOutage(state, cause, remedy) {
  update(find("span", "health"), state);
  document.body.classList.add("outdated");
  notify(cause, remedy);
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++turn;
  const answered = whenSlow(() => showOutage(badge("Not answering", "bad"), NOT_ANSWERING));
  try {
    const status = await readStatus();
    if (mine !== turn) return;
    update(find("span", "health"), health(status));
    showFigures(status);
    showThroughput(status.activity);
    showVerdicts(status.activity);
    showWorkers(status);
    await Promise.all([showTenants(status), showRecent(status)]);
    fill(find("span", "updated"), `Updated ${new Date().toLocaleTimeString().replaceAll(" ", "\u00a0")}`);
    document.body.classList.remove("outdated");
    notify(status.maintenance);
  } catch (error) {
    const lacksKey = error instanceof Refusal && error.status === 401;
    showOutage(badge("Unknown", "plain"), causeOf(error), lacksKey && button("Enter it", () => askForKeys(), { class: "small" }));
    if (lacksKey) return;
  } finally {
    answered();
  }
  clearTimeout(timer);
  timer = setTimeout(refreshIfWatched, INTERVAL);
}

const refreshIfWatched = () => isPaused || document.hidden || refresh();

pause.addEventListener("click", () => {
  isPaused = !isPaused;
  pause.textContent = isPaused ? "Resume" : "Pause";
  refreshIfWatched();
});
document.addEventListener("visibilitychange", refreshIfWatched);
whenKeysChange(refresh);
whenPageTurns(refresh);
refresh();
