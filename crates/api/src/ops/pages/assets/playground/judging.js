// One stored submission, from its making to its result.

import { causeOf, NOT_ANSWERING, whenSlow } from "../shared/api.js";
import { badge, hint, say } from "../shared/dom.js";
import { explainWait } from "./advice.js";
import { cancel, follow, submit } from "./submission.js";

export class Judging {
  hasEnded = false;
  /** Whether the work has changed since it was sent. */
  isOutdated = false;
  /** @type {string | undefined} */
  token;
  #view;
  #subject;
  #leaving = new AbortController();
  #hasResult = false;
  /** Whether the server is within reach, so that it can be asked to cancel. */
  #isInTouch = true;
  #isStopped = false;
  #stopExplaining = () => {};

  /**
   * @param {import("./results.js").View} view
   * @param {{ token: string } | { body: string, whenTaken: (token: string) => void }} subject
   *   A submission to follow, or one to make.
   */
  constructor(view, subject) {
    this.#view = view;
    this.#subject = subject;
  }

  /** Ends with the result. */
  async start() {
    const [view, subject, { signal }] = [this.#view, this.#subject, this.#leaving];
    /** @param {string} cause */
    const whenCut = cause => {
      this.#stopExplaining();
      this.#isInTouch = false;
      say(view.state, badge("Reconnecting", "warn"), hint(cause));
    };
    say(view.state, badge("token" in subject ? "Loading" : "Sending", "busy"));
    this.#stopExplaining = whenSlow(() => whenCut(NOT_ANSWERING));
    try {
      this.token = "token" in subject ? subject.token : await submit(subject.body, { signal, whenCut });
      if (this.#isStopped) await cancel(this.token);
      signal.throwIfAborted();
      if ("whenTaken" in subject) subject.whenTaken(this.token);
      await follow(this.token, { ...view, status: isRunning => this.#status(isRunning) }, { signal, whenCut });
      this.#hasResult = true;
      if (this.isOutdated) this.#showOutdated();
    } catch (error) {
      if (!signal.aborted) say(view.state, badge(this.token ? "No result" : "Not sent", "bad"), hint(causeOf(error)));
    }
    this.abandon();
  }

  /** Its result then says that it was cancelled. */
  stop() {
    const fail = (/** @type {string} */ cause) => say(this.#view.state, badge("Not stopped", "bad"), hint(cause));
    this.#isStopped = true;
    if (this.token) cancel(this.token).catch(error => this.hasEnded || fail(causeOf(error)));
    if (this.#isInTouch) return;
    this.abandon();
    fail("The server is out of reach, and may still judge it.");
  }

  /** After this it leaves the page alone. The submission goes on, and its link shows the result. */
  abandon() {
    this.hasEnded = true;
    this.#stopExplaining();
    this.#leaving.abort();
  }

  outdate() {
    if (this.isOutdated) return;
    this.isOutdated = true;
    if (this.#hasResult) this.#showOutdated();
    else this.#view.outdate?.();
  }

  #showOutdated() {
    this.#view.outdate?.();
    say(this.#view.state, badge("Out of date", "plain"), hint("This is from before your last change."));
  }

  /** @param {boolean} isRunning */
  #status(isRunning) {
    this.#stopExplaining();
    this.#isInTouch = true;
    this.#view.status(isRunning);
    if (isRunning) return;
    this.#stopExplaining = explainWait("submission", why => say(this.#view.state, badge("Queued", "warn"), hint(why)));
  }
}
