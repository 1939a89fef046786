// One live run, over the WebSocket.

import { causeOf, ensureToken, readStatus } from "../shared/api.js";
import { badge, button, fill, find, hint } from "../shared/dom.js";
import { verdictBadge } from "../shared/format.js";
import { openSocket } from "../shared/socket.js";
import { explainWait, obstacle } from "./advice.js";
import * as graph from "./graph.js";
import * as terminal from "./terminal.js";

/**
 * @typedef {{ type: "exit", stage: string, code: number | null, signal: string | null,
 *   verdict: string, message: string | null } & graph.Measured} Exit
 * @typedef {{ type: "runtime" } | { type: "stage", stage: string } | { type: "error", message: string }
 *   | { type: "data", stream: "stdout" | "stderr", data: string }
 *   | ({ type: "stats" } & graph.Measured) | Exit} Message
 */

/** A program that is idle for this many seconds is taken to wait for input. */
const IDLE_TIME = 0.25;
/** A signal waits for a build to end, so a run that it has not stopped by then is hung up on. */
const KILL_TIME = 1000;
const INPUT_PIECE = /[^]{1,65536}/gu;

const state = find("p", "run-state");

export class LiveRun {
  /** What the user has typed to it. */
  typed = "";
  /** @type {WebSocket | undefined} */
  #socket;
  #isRunning = false;
  #isStopped = false;
  #hasEnded = false;
  /** @type {graph.Measured | undefined} The last reading before the program went idle. */
  #lastBusy;
  #hasInvited = false;
  #stopExplaining = () => {};
  #fallback;

  /** @param {() => void} submitInstead What to offer when no live run can be had. */
  constructor(submitInstead) {
    this.#fallback = button("Run without typing", submitInstead, { class: "small" });
  }

  /**
   * Ends when the run does.
   * @param {import("./workspace.js").Program} program
   * @param {string} input If there is any, the user does not type.
   */
  async start({ language, source }, input) {
    terminal.clear();
    graph.clear();
    fill(state, badge("Starting", "busy"));
    try {
      await ensureToken();
      if (this.#isStopped) return;
      const socket = (this.#socket = openSocket("api/v2/connect"));
      let hasOpened = false;
      socket.onopen = () => {
        hasOpened = true;
        this.#send({ type: "init", ...language.live, files: [{ name: language.file, content: source }], stats: true });
        this.#feed(input);
      };
      socket.onmessage = ({ data }) => this.#hasEnded || this.#take(JSON.parse(data));
      await new Promise(resolve => (socket.onclose = resolve));
      if (this.#hasEnded) return;
      if (hasOpened) return this.#end(badge("Disconnected", "bad"), hint("The connection to the server was lost."));
      // A browser hides why a handshake failed. A plain request shows it, and asks for a better token.
      const cause = obstacle(await readStatus()) ??
        "The WebSocket did not open. The server may have too many, or a proxy may not pass them on.";
      this.#end(badge("Not run", "bad"), hint(cause), this.#fallback);
    } catch (error) {
      this.#end(badge("Not run", "bad"), hint(causeOf(error)));
    }
  }

  /** Kills the program, so that its last output and figures still arrive. */
  stop() {
    this.#isStopped = true;
    if (!this.#isRunning) return this.abandon();
    this.#send({ type: "signal", signal: "SIGKILL" });
    setTimeout(() => this.abandon(), KILL_TIME);
  }

  /** After this it leaves the page alone. */
  abandon() {
    this.#isStopped = true;
    this.#end(badge("Stopped", "plain"));
    this.#socket?.close();
  }

  /** @param {object} message */
  #send(message) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  /** @param {string} input */
  #feed(input) {
    /** @param {string} text */
    const send = text => text.match(INPUT_PIECE)?.forEach(data => this.#send({ type: "data", stream: "stdin", data }));
    const end = () => this.#send({ type: "eof" });
    if (input) {
      send(input);
      return end();
    }
    terminal.listen({
      line: text => {
        this.typed += text;
        terminal.write("stdin", text);
        send(text);
      },
      end,
      interrupt: () => this.#send({ type: "signal", signal: "SIGINT" }),
    });
  }

  /** @param {Message} message */
  #take(message) {
    if (message.type === "data") return terminal.write(message.stream, message.data);
    this.#stopExplaining();
    switch (message.type) {
      case "runtime":
        fill(state, badge("Queued", "busy"));
        this.#stopExplaining = explainWait("live", why => fill(state, badge("Queued", "warn"), hint(why), this.#fallback));
        return;
      case "stage":
        this.#isRunning = message.stage === "run";
        return fill(state, badge(this.#isRunning ? "Running" : "Compiling", "busy"));
      case "stats":
        graph.add(message);
        return this.#inviteIfIdle(message);
      case "exit":
        return message.stage === "compile" && message.verdict === "accepted" ? undefined : this.#exit(message);
      case "error":
        return this.#end(badge(this.#isRunning ? "Failed" : "Not run", "bad"), hint(message.message));
    }
  }

  /**
   * Only once, and only then, so that a quick or busy program leaves the focus in the editor.
   * @param {graph.Measured} now
   */
  #inviteIfIdle(now) {
    if (!this.#lastBusy || Number(now.time) - Number(this.#lastBusy.time) > 0.005) this.#lastBusy = now;
    if (this.#hasInvited || Number(now.wall_time) - Number(this.#lastBusy.wall_time) < IDLE_TIME) return;
    this.#hasInvited = true;
    terminal.invite();
  }

  /** @param {Exit} exit */
  #exit(exit) {
    if (exit.verdict === "compile_error") return this.#end(verdictBadge(exit.verdict), hint(exit.message));
    graph.add(exit);
    if (this.#isStopped) return this.#end(badge("Stopped", "plain"));
    const ending = exit.signal ? `Ended by ${exit.signal}` : `Exit code ${exit.code}`;
    if (exit.verdict === "accepted") return this.#end(badge("Finished", "good"), hint(ending));
    this.#end(verdictBadge(exit.verdict), hint(exit.verdict === "runtime_error" ? ending : exit.message));
  }

  /** @param {Node[]} words */
  #end(...words) {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    this.#stopExplaining();
    terminal.listen();
    terminal.paint();
    fill(state, ...words);
  }
}
