// A schema as a list of fields. What is nested is built when it is opened, so a cycle does no harm.

import { element, hint } from "../shared/dom.js";
import { count } from "../shared/format.js";
import { inline } from "./markdown.js";
import { resolve } from "./openapi.js";

/** @typedef {import("./openapi.js").Schema} Schema */

/**
 * @param {Schema} schema
 * @returns {string}
 */
export function typeName(schema) {
  const { type, items, anyOf, oneOf, const: only } = resolve(schema);
  if (only !== undefined) return JSON.stringify(only);
  const names = type === undefined
    ? (anyOf ?? oneOf ?? []).map(typeName)
    : [type].flat().map(name => (name === "array" && items ? `array of ${typeName(items)}` : name));
  return [...new Set(names)].join(" or ") || "any";
}

/**
 * With what its first alternative says, which is the usual one where the others are null or a lenient spelling.
 * @param {Schema} schema
 */
function usualForm(schema) {
  const resolved = resolve(schema);
  return { ...resolve(resolved.anyOf?.[0] ?? {}), ...resolved };
}

/** @param {Schema} schema */
function constraints(schema) {
  const { enum: values, default: usual, minimum, maximum, maxLength, maxItems } = usualForm(schema);
  return [
    values && `One of ${values.map(value => JSON.stringify(value)).join(", ")}.`,
    minimum !== undefined && maximum !== undefined && `From ${count(minimum)} to ${count(maximum)}.`,
    maxLength !== undefined && `Up to ${count(maxLength)} characters.`,
    maxItems !== undefined && `Up to ${count(maxItems)} items.`,
    usual !== undefined && `Default: ${JSON.stringify(usual)}.`,
  ].filter(Boolean).join(" ");
}

/**
 * The objects that a value can be, or be a collection of.
 * @param {Schema} schema
 * @returns {Schema[]}
 */
function objectsIn(schema) {
  const resolved = resolve(schema);
  const { properties = {}, items, additionalProperties: values, anyOf = [], oneOf = [] } = resolved;
  if (Object.keys(properties).length > 0) return [resolved];
  return [...anyOf, ...oneOf, items, values].flatMap(inner => (typeof inner === "object" ? objectsIn(inner) : []));
}

/**
 * @param {Schema} schema
 * @returns {HTMLElement[]}
 */
export function fieldsOf(schema) {
  return objectsIn(schema).flatMap(({ properties = {}, required = [] }, index) => [
    ...(index > 0 ? [element("p", { class: "hint" }, "Or:")] : []),
    element("dl", { class: "fields" },
      ...Object.entries(properties).map(([name, own]) => field(name, own, required.includes(name)))),
  ]);
}

/**
 * @param {string} name
 * @param {Schema} schema
 * @param {boolean} isRequired
 * @param {string} [description]
 */
export function field(name, schema, isRequired, description = usualForm(schema).description) {
  return element("div", {},
    element("dt", {}, element("code", {}, name), hint(typeName(schema)), isRequired && element("em", {}, "required")),
    element("dd", {}, ...inline(description), " ", hint(constraints(schema)),
      objectsIn(schema).length > 0 && folded({}, [`Fields of ${name}`], () => fieldsOf(schema))));
}

/**
 * @param {import("../shared/dom.js").Attributes} attributes
 * @param {import("../shared/dom.js").Child[]} summary
 * @param {() => Node[]} build
 */
export function folded(attributes, summary, build) {
  const details = element("details", attributes, element("summary", {}, ...summary));
  details.addEventListener("toggle", () => details.append(...build()), { once: true });
  return details;
}
