// Says why nothing runs, or why a run ended.

import { readStatus } from "../shared/api.js";
import { counted, describeVerdict } from "../shared/format.js";

/** A wait is not worth explaining before this. */
const PATIENCE = 2000;

/**
 * What keeps every program from running, if anything does.
 * @param {import("../shared/api.js").Status} status
 */
export function obstacle({ maintenance, workers, queue }) {
  if (maintenance !== null) return `The server is in maintenance, and runs nothing. ${maintenance}`;
  if (workers.length === 0) return "No worker is running, so programs cannot run. Start gavel-worker, or see its log.";
  if (workers.every(worker => worker.draining)) return "Every worker is stopping, and takes no new programs.";
  if (!queue.reachable) return "The server cannot reach its queue in Redis.";
  return undefined;
}

/**
 * Tells why a run is still queued, now and again, until the function that it gives is called.
 * @param {"live" | "submission"} kind
 * @param {(reason: string) => void} tell
 */
export function explainWait(kind, tell) {
  let isOver = false;
  let told = "";
  const look = async () => {
    const status = await readStatus().catch(() => undefined);
    if (isOver) return;
    const reason = status ? obstacle(status) ?? crowding(kind, status) : told;
    if (reason !== told) tell((told = reason));
    timer = setTimeout(look, 2 * PATIENCE);
  };
  let timer = setTimeout(look, PATIENCE);
  return () => {
    isOver = true;
    clearTimeout(timer);
  };
}

/**
 * @param {"live" | "submission"} kind
 * @param {import("../shared/api.js").Status} status
 */
function crowding(kind, { workers, queue }) {
  if (kind === "live") return "Live runs are full (MAX_LIVE_RUNS). This one starts when a worker has room.";
  const isBusy = workers.every(worker => worker.draining || worker.busy >= worker.slots);
  // Only the operator is told of other tenants' work.
  const unknown = "The workers are busy, or no free one has this language.";
  return isBusy ? `Every worker is busy (${counted(queue.waiting, "run")} in the queue).` : unknown;
}

/**
 * What the server's message adds to a verdict, which it often only repeats.
 * @param {string} verdict
 * @param {string | null} message
 */
export function beyondVerdict(verdict, message) {
  if (verdict === "time_limit_exceeded" && message?.includes("(wall clock)")) return "By the wall clock";
  const [label] = describeVerdict(verdict);
  const isBare = /^(Exited with error status \d+|Caught fatal signal \d+)$/.test(message ?? "");
  if (isBare && verdict !== "runtime_error") return "";
  const repeats = new RegExp(`^${label}$|\\(${label}\\)$`, "i");
  return message && !repeats.test(message) ? message : "";
}
