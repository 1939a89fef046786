// Reads output as a terminal would: colours, and a line that is written over. Other escapes are dropped.

import { element } from "../shared/dom.js";

/**
 * @typedef {"stdout" | "stderr" | "stdin" | "remark"} Stream
 * @typedef {{ stream: Stream, colour?: string, background?: string, bold?: boolean, faint?: boolean,
 *   italic?: boolean, underline?: boolean }} Look
 * @typedef {{ text: string, look: Look }} Run
 */

/** A longer line can no longer be written over. */
const MAX_COLUMNS = 10_000;
/* eslint-disable no-control-regex -- Control characters are what this file is about. */
/** Its bounds keep a stray escape character from swallowing the output. */
const CONTROL = /(\x1b\[[0-?]{0,64}[ -/]?[@-~]|\x1b\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\x1b[ -/]?[0-Z\\^-~]|[\x07\b\r\x1b])/;
const UNFINISHED = /\x1b(?:\[[0-?]{0,64}[ -/]?|\][^\x07\x1b\n]{0,2000}\x1b?|[ -/])?$/;
/* eslint-enable no-control-regex */
/** The first eight colours, in shades that can be read in both themes. */
const PALETTE = ["muted", "bad", "good", "warn", "info", "magenta", "cyan", "text"].map(name => `var(--${name})`);
/** @type {Record<number, Partial<Look> | undefined>} */
const ATTRIBUTES = {
  1: { bold: true }, 2: { faint: true }, 3: { italic: true }, 4: { underline: true },
  22: { bold: false, faint: false }, 23: { italic: false }, 24: { underline: false },
  39: { colour: undefined }, 49: { background: undefined },
};

export class Screen {
  /** @type {Run[]} The last line, a character at a time. */
  #cells = [];
  #column = 0;
  /** @type {Map<Stream, { look: Look, unfinished: string }>} */
  #streams = new Map();

  /**
   * Gives the text that can no longer change.
   * @param {Stream} stream
   * @param {string} text
   */
  write(stream, text) {
    const state = this.#streams.get(stream) ?? { look: { stream }, unfinished: "" };
    this.#streams.set(stream, state);
    const whole = state.unfinished + text;
    state.unfinished = UNFINISHED.exec(whole)?.[0] ?? "";
    return whole.slice(0, whole.length - state.unfinished.length).split(CONTROL).flatMap((part, index) => {
      if (index % 2 === 0) return this.#print(part, state.look);
      const [, numbers, command] = /^.\[([\d;]*)(.)$/.exec(part) ?? [];
      if (command === "m") state.look = restyled(state.look, numbers.split(";").map(Number));
      else this.#move(command ?? part, Number(numbers), state.look);
      return [];
    });
  }

  lastLine() {
    /** @type {Run[]} */
    const runs = [];
    for (const { text, look } of this.#cells) {
      const last = runs.at(-1);
      if (last?.look === look) last.text += text;
      else runs.push({ text, look });
    }
    return runs;
  }

  /**
   * @param {string} text
   * @param {Look} look
   */
  #print(text, look) {
    const [firstEnd, lastEnd] = [text.indexOf("\n"), text.lastIndexOf("\n") + 1];
    if (firstEnd < 0) return this.#put(text, look);
    const first = [...this.#put(text.slice(0, firstEnd), look), ...this.#endLine()];
    return [...first, { text: text.slice(firstEnd, lastEnd), look }, ...this.#put(text.slice(lastEnd), look)];
  }

  /**
   * @param {string} text It has no line feed.
   * @param {Look} look
   */
  #put(text, look) {
    if (this.#column + text.length > MAX_COLUMNS) return [...this.#endLine(), { text, look }];
    for (const character of text) this.#cells[this.#column++] = { text: character, look };
    return [];
  }

  #endLine() {
    const runs = this.lastLine();
    [this.#cells, this.#column] = [[], 0];
    return runs;
  }

  /**
   * @param {string} command
   * @param {number} number
   * @param {Look} look
   */
  #move(command, number, look) {
    const moveTo = (/** @type {number} */ column) => (this.#column = Math.max(0, Math.min(column, this.#cells.length)));
    if (command === "\r") moveTo(0);
    if (command === "\b" || command === "D") moveTo(this.#column - (number || 1));
    if (command === "G") moveTo(number - 1);
    if (command === "K" && number !== 1) this.#cells.length = this.#column;
    if (command === "K" && number !== 0) this.#cells.fill({ text: " ", look }, 0, this.#column);
  }
}

/**
 * @param {Look} before
 * @param {number[]} codes
 */
function restyled(before, codes) {
  let look = { ...before };
  for (let code; (code = codes.shift()) !== undefined;) {
    const [tens, ones] = [Math.floor(code / 10), code % 10];
    const layer = tens === 3 || tens === 9 ? "colour" : tens === 4 || tens === 10 ? "background" : undefined;
    if (code === 0) look = { stream: look.stream };
    else if (layer && ones <= 8) look[layer] = PALETTE[ones] ?? takeColour(codes);
    else Object.assign(look, ATTRIBUTES[code]);
  }
  return look;
}

/**
 * Takes a colour out of the codes, given by its three parts or by its number among 256.
 * @param {number[]} codes
 */
function takeColour(codes) {
  if (codes.shift() === 2) return `rgb(${codes.splice(0, 3)})`;
  const number = codes.shift() ?? 0;
  if (number < 16) return PALETTE[number % 8];
  const levels = [36, 6, 1].map(step => Math.floor((number - 16) / step) % 6);
  return `rgb(${levels.map(level => (number >= 232 ? 10 * number - 2312 : level && 55 + 40 * level))})`;
}

/** @param {Run} run */
export function spanOf({ text, look }) {
  const span = element("span", { class: look.stream }, text);
  if (look.colour) span.style.color = look.colour;
  // A tint leaves the text readable, whichever theme the program had in mind.
  if (look.background) span.style.background = `color-mix(in srgb, ${look.background} 25%, transparent)`;
  if (look.bold) span.style.fontWeight = "700";
  if (look.faint) span.style.opacity = "0.7";
  if (look.italic) span.style.fontStyle = "italic";
  if (look.underline) span.style.textDecoration = "underline";
  return span;
}

/**
 * Output that is complete, as a terminal would have left it.
 * @param {string} text
 */
export function rendered(text) {
  const [screen, spans] = [new Screen(), document.createDocumentFragment()];
  for (const run of [...screen.write("stdout", text), ...screen.lastLine()]) spans.append(spanOf(run));
  return spans;
}
