// One live run, over the WebSocket.

import { causeOf, ensureKey, NOT_ANSWERING, readStatus, whenSlow } from "../shared/api.js";
import { badge, button, find, hint, say } from "../shared/dom.js";
import { verdictBadge } from "../shared/format.js";
import { openSocket } from "../shared/socket.js";
import { admission } from "../shared/keys.js";
import { beyondVerdict, explainWait, obstacle } from "./advice.js";
import * as graph from "./graph.js";
import { mayDraw, showImages } from "./images.js";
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
/** An idle program may only sleep. One that has none of these words surely does. */
const READS_INPUT = /input|stdin|\bcin\b|scan|read|\bget(s|c|char|_?line|contents)\b|fgets|System\.in|interact|accept|<>/i;
/** The server gives a client one second for its first message, which a slow one can miss. */
const INIT_TIMEOUT = 4001;
const MAX_TRIES = 10;
const INPUT_PIECE = /[^]{1,65536}/gu;

const state = find("p", "run-state");
/** Counts keys and clicks, to tell whether the user has gone on working. */
let gestures = 0;
for (const type of ["keydown", "pointerdown"]) addEventListener(type, () => gestures++, { capture: true });

export class LiveRun {
  /** What the user has typed to it. */
  typed = "";
  /** @type {WebSocket | undefined} */
  #socket;
  #isRunning = false;
  #hasEnded = false;
  /** @type {graph.Measured | undefined} The last reading before the program went idle. */
  #lastBusy;
  #mayInvite;
  #gesturesAtStart = gestures;
  #stopExplaining = () => {};
  #program;
  #input;
  #offers;

  /**
   * @param {import("./workspace.js").Program} program
   * @param {string} input If there is any, the user does not type.
   * @param {{ submit: () => void, submitForImages: () => void }} instead What a live run cannot do, a submission can.
   */
  constructor(program, input, instead) {
    this.#program = program;
    this.#input = input;
    this.#mayInvite = READS_INPUT.test(program.source);
    this.#offers = {
      submission: () => button("Run without typing", instead.submit, { class: "small" }),
      images: () => mayDraw(program.source) && button("Run again to see its images", instead.submitForImages, { class: "small" }),
    };
  }

  get hasEnded() {
    return this.#hasEnded;
  }

  /** Ends when the run does. */
  async start() {
    terminal.clear();
    graph.clear();
    showImages([]);
    say(state, badge("Starting", "busy"));
    try {
      for (let tries = 1; !this.#hasEnded; tries++) await this.#connect(tries < MAX_TRIES);
    } catch (error) {
      this.#end(badge("Not run", "bad"), hint(causeOf(error)));
    }
  }

  /** Closing the socket cancels the run. After a signal, it would count as the program's own crash. */
  stop() {
    this.#end(badge("Stopped", "plain"));
    this.#socket?.close();
  }

  /**
   * Ends the run, unless nothing has run yet and another try may go better.
   * @param {boolean} mayRetry
   */
  async #connect(mayRetry) {
    await ensureKey();
    if (this.#hasEnded) return;
    const { language: { live, file, limits }, source } = this.#program;
    const offered = admission();
    const socket = (this.#socket = openSocket("api/v2/connect"));
    this.#stopExplaining();
    this.#stopExplaining = whenSlow(() => say(state, badge("Starting", "warn"), hint(NOT_ANSWERING)));
    let hasOpened = false;
    socket.onopen = () => {
      hasOpened = true;
      this.#send({
        type: "init", language: live?.language, version: live?.version, files: [{ name: file, content: source }], stats: true,
        // Piston counts a kilobyte as 1,000 bytes.
        run_cpu_time: Math.round(1000 * limits.cpu_time_limit), run_memory_limit: 1000 * limits.memory_limit,
      });
    };
    socket.onmessage = ({ data }) => this.#hasEnded || this.#take(JSON.parse(data));
    /** @type {CloseEvent} */
    const { code } = await new Promise(resolve => (socket.onclose = resolve));
    if (this.#hasEnded || (mayRetry && code === INIT_TIMEOUT)) return;
    if (hasOpened) return this.#end(badge("Disconnected", "bad"), hint("The connection to the server was lost."));

    // A browser hides why a handshake failed. A plain request shows it, and asks for a better API key.
    const status = await readStatus();
    if (admission() !== offered) return;
    const cause = obstacle(status) ?? "The WebSocket did not open. The server may have too many, or a proxy may not pass them on.";
    this.#end(badge("Not run", "bad"), hint(cause), this.#offers.submission());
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
        // Input that was sent before the server took the run would be lost if it had to be tried again.
        this.#feed(this.#input);
        say(state, badge("Queued", "busy"));
        this.#stopExplaining = explainWait("live", why => say(state, badge("Queued", "warn"), hint(why), this.#offers.submission()));
        return;
      case "stage":
        this.#isRunning = message.stage === "run";
        return say(state, badge(this.#isRunning ? "Running" : "Compiling", "busy"));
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
   * The focus moves only once, and never away from someone who has gone on working.
   * @param {graph.Measured} now
   */
  #inviteIfIdle(now) {
    if (!this.#lastBusy || Number(now.time) - Number(this.#lastBusy.time) > 0.005) this.#lastBusy = now;
    if (!this.#mayInvite || Number(now.wall_time) - Number(this.#lastBusy.wall_time) < IDLE_TIME) return;
    this.#mayInvite = false;
    if (gestures === this.#gesturesAtStart) terminal.invite();
  }

  /** @param {Exit} exit */
  #exit(exit) {
    if (exit.verdict !== "compile_error") graph.add(exit);
    const ending = exit.signal ? `Ended by ${exit.signal}` : `Exit code ${exit.code}`;
    if (exit.verdict === "accepted") return this.#end(badge("Finished", "good"), hint(ending), this.#offers.images());
    this.#end(verdictBadge(exit.verdict), hint(exit.verdict === "runtime_error" ? ending : beyondVerdict(exit.verdict, exit.message)));
  }

  /** @param {import("../shared/dom.js").Child[]} words */
  #end(...words) {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    this.#stopExplaining();
    terminal.listen();
    terminal.paint();
    say(state, ...words);
  }
}
