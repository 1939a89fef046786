// The console: what the program wrote and was told, and the line on which to type.

import { element, fill, find } from "../shared/dom.js";
import { Screen, spanOf } from "./screen.js";

/** @typedef {{ line: (text: string) => void, end: () => void, interrupt: () => void }} Reader */

/** A live run's output has no cap, so only its end is kept. */
const MAX_CHARACTERS = 100_000;
const MAX_PIECES = 2000;
const PAINT_DELAY = 50;

const output = find("pre", "output");
const line = find("input", "line");
const endButton = find("button", "end-input");
const dropped = element("span", { class: "remark" }, "Earlier output is not shown.\n");
/** The program can still write over the last line, so that is painted anew each time. */
const lastLine = element("span");
let screen = new Screen();
/** @type {(import("./screen.js").Run & { node?: HTMLElement, isPainted?: boolean })[]} */
let pieces = [];
let characters = 0;
let hasDropped = false;
let timer = 0;
/** @type {Reader | undefined} */
let reader;

export function clear() {
  [screen, pieces, characters, hasDropped] = [new Screen(), [], 0, false];
  output.replaceChildren();
}

/**
 * @param {import("./screen.js").Stream} stream
 * @param {string} text
 */
export function write(stream, text) {
  for (const run of screen.write(stream, text)) {
    const last = pieces.at(-1);
    if (last?.look === run.look && !last.isPainted) last.text += run.text;
    else pieces.push(run);
    characters += run.text.length;
    while (characters > MAX_CHARACTERS || pieces.length > MAX_PIECES) dropOldest();
  }
  timer ||= setTimeout(paint, PAINT_DELAY);
}

function dropOldest() {
  const [oldest] = pieces;
  const excess = pieces.length > MAX_PIECES ? Infinity : characters - MAX_CHARACTERS;
  characters -= Math.min(excess, oldest.text.length);
  oldest.text = oldest.text.slice(excess);
  oldest.isPainted = false;
  if (!oldest.text) pieces.shift()?.node?.remove();
  hasDropped = true;
}

/** Shows at once what has been written. */
export function paint() {
  clearTimeout(timer);
  timer = 0;
  const follows = output.scrollHeight - output.scrollTop - output.clientHeight < 40;
  for (const piece of pieces.filter(it => !it.isPainted)) {
    piece.node ??= output.appendChild(spanOf(piece));
    piece.node.textContent = piece.text;
    piece.isPainted = true;
  }
  if (fill(lastLine, ...screen.lastLine().map(spanOf)).hasChildNodes()) output.append(lastLine);
  if (hasDropped && !dropped.isConnected) output.prepend(dropped);
  if (follows) output.scrollTop = output.scrollHeight;
}

/**
 * Lets the user type to a reader or, with none, no longer. A line that was not sent stays.
 * @param {Reader} [next]
 */
export function listen(next) {
  reader = next;
  // A control that is disabled while it has the focus would lose the user's place.
  if (!next && find("form", "typing").contains(document.activeElement)) output.focus();
  line.disabled = endButton.disabled = !next;
}

/** Moves the focus to the line, for a program that seems to wait for one. */
export const invite = () => line.focus();

function endInput() {
  reader?.line(line.value);
  reader?.end();
  line.value = "";
  listen();
}

find("form", "typing").addEventListener("submit", event => {
  event.preventDefault();
  reader?.line(`${line.value}\n`);
  line.value = "";
});
endButton.addEventListener("click", endInput);
line.addEventListener("keydown", event => {
  const key = event.ctrlKey && event.key.toLowerCase();
  if (key === "d") endInput();
  else if (key === "c" && line.selectionStart === line.selectionEnd) reader?.interrupt();
  else return;
  event.preventDefault();
});
// A field of one line would run pasted lines together.
line.addEventListener("paste", event => {
  const pasted = event.clipboardData?.getData("text").replaceAll("\r\n", "\n") ?? "";
  const end = pasted.lastIndexOf("\n") + 1;
  if (end === 0) return;
  event.preventDefault();
  reader?.line(line.value + pasted.slice(0, end));
  line.value = pasted.slice(end);
});
