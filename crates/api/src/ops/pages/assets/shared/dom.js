// Builds elements. A string only ever becomes a text node, so nothing that is shown can be markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function element(tag, attributes = {}, ...children) {
  return fill(withAttributes(document.createElement(tag), attributes), ...children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(withAttributes(made, attributes), ...children);
}

/**
 * @template {Element} Target
 * @param {Target} target
 * @param {Attributes} attributes
 */
function withAttributes(target, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === undefined) continue;
    target.setAttribute(name, value === true ? "" : String(value));
  }
  return target;
}

/**
 * Replaces what is in `parent`, leaving out the children that are absent.
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap(child => child || []));
  return parent;
}

/**
 * Fills `place` unless it already says the same, which a screen reader would read out again.
 * @param {HTMLElement} place
 * @param {Child[]} children
 */
export function say(place, ...children) {
  const wanted = fill(/** @type {HTMLElement} */ (place.cloneNode()), ...children);
  if (!wanted.isEqualNode(place)) fill(place, ...wanted.childNodes);
}

/**
 * @param {string[]} headings
 * @param {Child[][]} rows
 */
export const table = (headings, rows) => element("table", {},
  element("thead", {}, element("tr", {}, ...headings.map(heading => element("th", { scope: "col" }, heading)))),
  element("tbody", {}, ...rows.map(row => element("tr", {}, ...row.map(cell => element("td", {}, cell))))));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} id
 */
export function find(tag, id) {
  const found = document.querySelector(`${tag}#${id}`);
  if (!found) throw new Error(`the page has no ${tag}#${id}`);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (found);
}

/**
 * @param {string} label
 * @param {() => unknown} action
 * @param {Attributes} attributes
 */
export function button(label, action, attributes = {}) {
  const made = element("button", { type: "button", ...attributes }, label);
  made.addEventListener("click", action);
  return made;
}

/** @typedef {"good" | "bad" | "warn" | "info" | "busy" | "plain"} Tone */

/**
 * @param {string} label
 * @param {Tone} tone
 */
export const badge = (label, tone) => element("span", { class: `badge ${tone}` }, label);

/** @param {Child[]} children */
export const hint = (...children) => element("span", { class: "hint" }, ...children);

/**
 * Says what is wrong across the top of the page. With no words, it takes that away.
 * @param {Child} [words]
 * @param {Child} [remedy]
 */
export function notify(words, remedy) {
  say(find("div", "notice"), words && element("p", { class: "notice" }, element("span", {}, words), remedy));
}
