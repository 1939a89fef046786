// What Tab, Enter, Backspace and a closing bracket do to indentation.

/**
 * Puts `text` in the place of `from` to `to`, and then selects `selection` if there is one.
 * @typedef {{ from: number, to: number, text: string, selection?: [number, number] }} Edit
 */

/**
 * The edit for a key, unless the browser's own will do.
 * @param {{ key: string, shiftKey: boolean }} pressed
 * @param {{ value: string, selectionStart: number, selectionEnd: number }} field
 * @returns {Edit | undefined}
 */
export function editFor({ key, shiftKey }, { value, selectionStart: from, selectionEnd: to }) {
  const unit = /^(\t| {2}(?! ))/.exec(/^[\t ]+\S/m.exec(value)?.[0] ?? "")?.[0] ?? "    ";
  const lineStart = value.slice(0, from).lastIndexOf("\n") + 1;
  const before = value.slice(lineStart, from);

  if (key === "Tab" && !shiftKey && from === to) return { from, to, text: unit };
  if (key === "Tab") {
    // A selection that ends with a line's break does not take in the next line.
    const lineEnd = `${value}\n`.indexOf("\n", Math.max(from, to - 1));
    const outermost = new RegExp(`^(\t| {1,${unit.length}})`, "gm");
    const lines = value.slice(lineStart, lineEnd);
    const text = shiftKey ? lines.replace(outermost, "") : lines.replace(/^(?=.)/gm, unit);
    const caret = Math.max(lineStart, from + text.length - lines.length);
    const end = lineStart + text.length;
    return { from: lineStart, to: lineEnd, text, selection: from === to ? [caret, caret] : [lineStart, end] };
  }
  if (key === "Enter") {
    const margin = /^[\t ]*/.exec(before)?.[0] ?? "";
    if (!/[:{[(]\s*$/.test(before)) return { from, to, text: `\n${margin}` };
    const opened = `\n${margin}${unit}`;
    const closed = /[}\])]/.test(value[to] ?? "") ? `\n${margin}` : "";
    return { from, to, text: opened + closed, selection: [from + opened.length, from + opened.length] };
  }
  const isInMargin = from === to && before.trim() === "" && before.endsWith(unit);
  if (isInMargin && (key === "Backspace" || key === "}")) {
    return { from: from - unit.length, to, text: key === "}" ? key : "" };
  }
  return undefined;
}
