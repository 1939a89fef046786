// One stored submission, from its making to its result.

import { causeOf } from "../shared/api.js";
import { badge, fill, hint } from "../shared/dom.js";
import { explainWait } from "./advice.js";
import { cancel, follow } from "./submission.js";

export class Judging {
  #view;
  #leaving = new AbortController();
  /** @type {Promise<string> | undefined} */
  #token;
  #hasEnded = false;

  /** @param {import("./results.js").View} view */
  constructor(view) {
    this.#view = view;
  }

  /**
   * Ends with the result.
   * @param {Promise<string>} token
   */
  async start(token) {
    const view = this.#view;
    const { signal } = this.#leaving;
    let stopExplaining = () => {};
    signal.addEventListener("abort", () => stopExplaining());
    this.#token = token;
    fill(view.state, badge("Sending", "busy"));
    /** @param {boolean} isRunning */
    const status = isRunning => {
      stopExplaining();
      view.status(isRunning);
      if (isRunning) return;
      stopExplaining = explainWait("submission", why => fill(view.state, badge("Queued", "warn"), hint(why)));
    };
    try {
      await follow(await token, { ...view, status }, signal);
    } catch (error) {
      if (!signal.aborted) fill(view.state, badge("No result", "bad"), hint(causeOf(error)));
    }
    this.#hasEnded = true;
    stopExplaining();
  }

  /** Its result then says that it was cancelled. */
  stop() {
    this.#token?.then(cancel).catch(error => fill(this.#view.state, badge("Not stopped", "bad"), hint(causeOf(error))));
  }

  /** After this it leaves the page alone. The submission goes on, and its link shows the result. */
  abandon() {
    if (!this.#hasEnded) fill(this.#view.state);
    this.#leaving.abort();
  }
}
