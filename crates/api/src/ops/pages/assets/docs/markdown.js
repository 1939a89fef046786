// As much Markdown as descriptions use: paragraphs, lists, code, bold and links.

import { element } from "../shared/dom.js";

const INLINE = /`([^`]+)`|\*\*([^*]+)\*\*|\[([^\]]+)\]\(([^)\s]+)\)/g;

/** @param {string} text */
export function inline(text = "") {
  /** @type {(Node | string)[]} */
  const pieces = [];
  let end = 0;
  for (const match of text.matchAll(INLINE)) {
    const [whole, code, bold, label, target] = match;
    const node = code ? element("code", {}, code)
      : bold ? element("strong", {}, bold)
      : element(/^(https?:|#)/.test(target) ? "a" : "span", { href: target }, ...inline(label));
    pieces.push(text.slice(end, match.index), node);
    end = match.index + whole.length;
  }
  return [...pieces, text.slice(end)];
}

/** @param {string} text */
export const blocks = (text = "") => text.split(/^```.*$/m).flatMap((part, index) =>
  index % 2 === 1
    ? [element("pre", { class: "block", tabindex: 0 }, part.trim())]
    : part.split(/\n\s*\n/).map(block => block.trim()).filter(Boolean).map(paragraph));

/**
 * @param {string} text
 * @returns {HTMLElement}
 */
function paragraph(text) {
  if (!/^[-*] /.test(text)) return element("p", {}, ...inline(text));
  return element("ul", {}, ...text.split(/^[-*] /m).slice(1).map(item => element("li", {}, ...inline(item))));
}
