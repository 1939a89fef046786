// Sends a form's request, and shows the reply as text while it arrives.

import { causeOf, ensureKey, send } from "../shared/api.js";
import { badge, button, element, fill, hint } from "../shared/dom.js";
import { duration } from "../shared/format.js";
import { openSocket } from "../shared/socket.js";
import { apiKey, askForKeys } from "../shared/keys.js";

/** @typedef {import("../shared/curl.js").Request} Request */

const MAX_CHARACTERS = 200_000;
const COMPLETED = 4999;
/** @type {((token: string) => void)[]} */
const listeners = [];
let lastToken = "";

/**
 * Tells of the last submission's token that a reply held, now and from now on.
 * @param {(token: string) => void} listener
 */
export function recentToken(listener) {
  listeners.push(listener);
  if (lastToken) listener(lastToken);
}

/**
 * @param {number} status
 * @returns {import("../shared/dom.js").Tone}
 */
export const toneOf = status => (status < 400 ? "good" : status < 500 ? "warn" : "bad");

export class Exchange {
  #state = element("p", { class: "actions", role: "status" });
  #text = element("pre", { class: "block", tabindex: 0, role: "group", "aria-label": "Reply", hidden: true });
  #aborter = new AbortController();
  node = element("div", { class: "exchange" }, this.#state, this.#text);
  stopper = button("Stop", () => this.#stop(), { hidden: true });

  /** @param {Request} request */
  ask({ method, path, headers, body, authorizes }) {
    return this.#perform(async signal => {
      if (authorizes && !apiKey("authorization")) await askForKeys("This route needs the authorization key.", "authorization");
      const start = performance.now();
      const response = await send(path, { method, headers, body, signal, cache: "no-store" });
      const status = badge(`${response.status} ${response.statusText}`.trim(), toneOf(response.status));
      const type = response.headers.get("Content-Type") ?? "";
      fill(this.#state, status);
      await response.body?.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write: text => this.#append(text) }));
      if (type.includes("json")) this.#tidy();
      fill(this.#state, status, hint([duration((performance.now() - start) / 1000), type].filter(Boolean).join(" · ")),
        response.status === 401 && button("Enter an API key", () => askForKeys(), { class: "small" }));
    });
  }

  /** @param {Request} request Its body is the first message. */
  converse({ path, body }) {
    return this.#perform(async signal => {
      const socket = openSocket(path);
      signal.addEventListener("abort", () => socket.close());
      socket.onopen = () => {
        fill(this.#state, badge("Connected", "busy"));
        socket.send(String(body));
      };
      socket.onmessage = ({ data }) => signal.aborted || this.#append(`${data}\n`);
      /** @type {CloseEvent} */
      const { code, reason } = await new Promise(resolve => (socket.onclose = resolve));
      if (!signal.aborted) fill(this.#state, badge(`Closed ${code}`, code === COMPLETED ? "good" : "bad"), hint(reason));
    });
  }

  /** @param {(signal: AbortSignal) => Promise<void>} work */
  async #perform(work) {
    this.#aborter.abort();
    const { signal } = (this.#aborter = new AbortController());
    fill(this.#text).hidden = true;
    fill(this.#state, badge("Sending", "busy"));
    this.stopper.hidden = false;
    try {
      await ensureKey();
      await work(signal);
    } catch (error) {
      if (!signal.aborted) fill(this.#state, badge("No reply", "bad"), hint(causeOf(error)));
    }
    if (!signal.aborted) this.stopper.hidden = true;
  }

  /** @param {string} [why] */
  #stop(why) {
    this.#aborter.abort();
    this.stopper.hidden = true;
    fill(this.#state, badge("Stopped", "plain"), hint(why));
  }

  /** @param {string} text */
  #append(text) {
    const all = this.#text.textContent + text;
    fill(this.#text, all.slice(0, MAX_CHARACTERS)).hidden = !all;
    if (all.length > MAX_CHARACTERS) this.#stop("The reply is longer than this page shows.");
  }

  #tidy() {
    const json = this.#text.textContent;
    if (!json || this.#aborter.signal.aborted) return;
    fill(this.#text, JSON.stringify(JSON.parse(json), null, 2));
    lastToken = /"token":"([\da-f-]{36})"/.exec(json)?.[1] ?? lastToken;
    if (lastToken) listeners.forEach(listener => listener(lastToken));
  }
}
