// Marks how output differs from what was expected, by the rule of the `lines` checker.

import { element } from "../shared/dom.js";
import { counted } from "../shared/format.js";

/** Lines that agree are shown this far from one that does not. */
const CONTEXT = 2;
/** Beyond this many pairs, lines are matched by their places alone. */
const MAX_PAIRS = 1_000_000;
const MAX_ROWS = 200;
/** Of a long line, this many characters are shown on each side of a mark. */
const MARGIN = 20;
/** A mark, and a line that has none, are cut to this. */
const MAX_LENGTH = 120;

/** @typedef {{ expected?: string, printed?: string }} Row */

/** @param {string} text */
function linesOf(text) {
  const lines = text.split("\n").map(line => line.replace(/(?<![\t\v\f\r ])[\t\v\f\r ]+$/, ""));
  while (lines.at(-1) === "") lines.pop();
  return lines;
}

/**
 * Pairs the lines so that as few as can be are missing, extra or changed.
 * @param {string[]} expected
 * @param {string[]} printed
 * @returns {Row[]}
 */
function align(expected, printed) {
  const [height, width] = [expected.length, printed.length];
  if (height * width > MAX_PAIRS) {
    return Array.from({ length: Math.max(height, width) }, (_, at) => ({ expected: expected[at], printed: printed[at] }));
  }
  // The edit distance between what is left of both.
  const cost = Array.from({ length: height + 1 }, () => new Uint32Array(width + 1));
  /** @type {(row: number, column: number) => number} */
  const paired = (row, column) => cost[row + 1][column + 1] + Number(expected[row] !== printed[column]);
  for (let row = height; row >= 0; row--) {
    for (let column = width; column >= 0; column--) {
      cost[row][column] = row === height || column === width
        ? height - row + width - column
        : Math.min(paired(row, column), cost[row + 1][column] + 1, cost[row][column + 1] + 1);
    }
  }
  const rows = [];
  for (let row = 0, column = 0; row < height || column < width;) {
    if (row < height && column < width && cost[row][column] === paired(row, column)) {
      rows.push({ expected: expected[row++], printed: printed[column++] });
    } else if (row < height && cost[row][column] === cost[row + 1][column] + 1) {
      rows.push({ expected: expected[row++] });
    } else {
      rows.push({ printed: printed[column++] });
    }
  }
  return rows;
}

/**
 * @param {string[]} characters
 * @param {number} most
 */
const startOf = (characters, most) => characters.slice(0, most).join("") + (characters.length > most ? "…" : "");

/** @param {string} line */
const unmarked = line => startOf([...line], MAX_LENGTH);

/**
 * The line, with a mark on what lies between the start and the end that it shares with the other.
 * @param {string} line
 * @param {string | undefined} other
 */
function marked(line, other) {
  if (other === undefined) return [unmarked(line)];
  const [own, its] = [[...line], [...other]];
  const most = Math.min(own.length, its.length);
  let [head, tail] = [0, 0];
  while (head < most && own[head] === its[head]) head++;
  while (head + tail < most && own.at(-1 - tail) === its.at(-1 - tail)) tail++;
  const [start, middle, end] = [own.slice(0, head), own.slice(head, own.length - tail), own.slice(own.length - tail)];
  // What cannot be seen is written out.
  const shown = startOf(middle, MAX_LENGTH).replace(/[\p{C}\u00a0]/gu, it => `\\u{${it.codePointAt(0)?.toString(16)}}`);
  const before = (start.length > MARGIN ? "…" : "") + start.slice(-MARGIN).join("");
  return [before, shown && element("mark", {}, shown), startOf(end, MARGIN)];
}

/**
 * Gives nothing if the lines agree.
 * @param {string} expected
 * @param {string} printed
 * @param {boolean} isCut Whether only the start of what was printed is known.
 */
export function diff(expected, printed, isCut) {
  const known = linesOf(printed).slice(0, isCut ? -1 : undefined);
  const rows = align(linesOf(expected).slice(0, isCut ? known.length : undefined), known);
  const differs = (/** @type {Row} */ row) => row.expected !== row.printed;
  if (!rows.some(differs)) return undefined;

  const view = element("pre", { class: "block diff", tabindex: 0 });
  let passed = 0;
  const noteGap = () => passed > 0 && view.append(element("span", { class: "gap" }, `… ${counted(passed, "line")}`));
  rows.forEach((row, at) => {
    const isNear = view.childElementCount < MAX_ROWS && rows.slice(Math.max(0, at - CONTEXT), at + CONTEXT + 1).some(differs);
    if (!isNear) return void passed++;
    noteGap();
    passed = 0;
    if (!differs(row)) return view.append(element("span", {}, unmarked(row.expected ?? "")));
    if (row.expected !== undefined) view.append(element("del", {}, ...marked(row.expected, row.printed)));
    if (row.printed !== undefined) view.append(element("ins", {}, ...marked(row.printed, row.expected)));
  });
  noteGap();
  return view;
}
