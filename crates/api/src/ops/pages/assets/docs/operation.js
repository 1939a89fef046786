// One route: what it takes and gives, beside a form that sends it.

import { badge, element, hint } from "../shared/dom.js";
import { toneOf } from "./exchange.js";
import { requestForm } from "./form.js";
import { blocks, inline } from "./markdown.js";
import { needsAuthorization } from "./openapi.js";
import { field, fieldsOf, folded, typeName } from "./schema.js";

/** @typedef {import("./openapi.js").Operation} Operation */

/** @param {Operation} operation */
export const methodLabel = ({ method }) => element("span", { class: `method ${method.toLowerCase()}` }, method);

/** @param {Operation} operation */
export const operationCard = operation => folded(
  { id: operation.operationId, class: "card operation" },
  [methodLabel(operation), element("h3", {}, operation.path), hint(...inline(operation.summary))],
  () => [element("div", { class: "halves" }, requestForm(operation), reference(operation))]);

/** @param {Operation} operation */
function reference(operation) {
  const { description, parameters = [], requestBody, responses } = operation;
  const replies = Object.entries(responses).map(([code, reply]) => {
    const summary = [badge(code, toneOf(Number(code[0]) * 100)), " ", ...inline(reply.description)];
    return reply.content ? folded({ class: "reply" }, summary, () => content(reply)) : element("p", { class: "reply" }, ...summary);
  });
  return element("div", { class: "reference" },
    description && element("div", { class: "prose" }, ...blocks(description)),
    needsAuthorization(operation) && element("p", {}, badge("Needs the authorization key", "warn")),
    parameters.length > 0 && section("Parameters", element("dl", { class: "fields" },
      ...parameters.map(it => field(it.name, it.schema ?? {}, Boolean(it.required), it.description)))),
    requestBody && section("Body", ...blocks(requestBody.description), ...content(requestBody)),
    section("Replies", ...replies));
}

/** @param {import("./openapi.js").Body} body */
const content = ({ content = {} }) => Object.entries(content).flatMap(([type, { schema = {} }]) =>
  [element("p", { class: "hint" }, `${type}: ${typeName(schema)}`), ...fieldsOf(schema)]);

/**
 * @param {string} title
 * @param {Node[]} children
 */
const section = (title, ...children) => element("div", {}, element("h4", {}, title), ...children);
