// The form from which a reader sends one route's request.

import { copy } from "../shared/copy.js";
import { asCurl } from "../shared/curl.js";
import { button, element } from "../shared/dom.js";
import { Exchange, recentToken } from "./exchange.js";
import { examplesOf, isSocket, needsAuthorization } from "./openapi.js";

/** OpenAPI cannot describe a WebSocket's messages. */
const FIRST_MESSAGE = {
  "application/json": {
    example: { type: "init", language: "python", version: "*", files: [{ content: "print('hello, world')" }] },
  },
};

/** Nor can it demand an `Accept` header, as MCP does. */
const MCP_ACCEPT = "application/json, text/event-stream";

/** @param {import("./openapi.js").Operation} operation */
export function requestForm(operation) {
  const socket = isSocket(operation);
  const parameters = (socket ? [] : operation.parameters ?? []).map(parameterField);
  const body = bodyField(socket ? FIRST_MESSAGE : operation.requestBody?.content, socket ? "First message" : "Body");
  const exchange = new Exchange();

  /** @returns {import("../shared/curl.js").Request} */
  function request() {
    /** @type {(place: string) => [string, string][]} */
    const given = place => parameters.filter(it => it.in === place && it.input.value).map(it => [it.name, it.input.value]);
    const path = given("path").reduce((path, [name, value]) => path.replace(`{${name}}`, encodeURIComponent(value)), operation.path);
    const query = String(new URLSearchParams(given("query")));
    const { type, content } = body?.read() ?? {};
    const headers = given("header");
    if (type) headers.push(["Content-Type", type]);
    if (path === "/mcp") headers.push(["Accept", MCP_ACCEPT]);
    return {
      method: operation.method,
      path: query ? `${path}?${query}` : path,
      headers,
      body: content,
      authorizes: needsAuthorization(operation),
    };
  }

  function copyCurl() {
    if (form.reportValidity()) copy(asCurl(request()), "Copied the curl command.");
  }

  const form = element("form", { class: "trial", "aria-label": `Try ${operation.method} ${operation.path}` },
    element("h4", {}, "Try it"),
    parameters.length > 0 && element("div", { class: "parameters" }, ...parameters.map(it => it.label)),
    ...(body?.nodes ?? []),
    element("div", { class: "actions" },
      element("button", { class: "primary" }, socket ? "Connect" : "Send"),
      exchange.stopper,
      !socket && button("Copy as curl", copyCurl, { class: "quiet" })),
    exchange.node);
  form.addEventListener("submit", event => {
    event.preventDefault();
    if (socket) exchange.converse(request());
    else exchange.ask(request());
  });
  form.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) form.requestSubmit();
  });
  return form;
}

/** @param {import("./openapi.js").Parameter} parameter */
function parameterField(parameter) {
  const input = element("input", { required: parameter.required, spellcheck: "false", autocapitalize: "off" });
  input.placeholder = String(parameter.schema?.default ?? "");
  input.defaultValue = String(examplesOf(parameter)[0]?.value ?? "");
  if (/^tokens?$/.test(parameter.name)) {
    // A default gives way to whatever the reader has typed.
    recentToken(token => (input.defaultValue = token));
  }
  return { ...parameter, input, label: element("label", { class: "field" }, parameter.name, input) };
}

/**
 * JSON is typed, and a body of any other type is a file.
 * @param {Record<string, import("./openapi.js").Media> | undefined} content
 * @param {string} title
 */
function bodyField(content, title) {
  if (!content) return undefined;
  const examples = examplesOf(content["application/json"] ?? {});
  const fileType = Object.keys(content).find(type => /zip|octet-stream/.test(type));
  const text = element("textarea", { wrap: "off", spellcheck: "false", autocapitalize: "off" });
  const file = element("input", { type: "file" });
  const picker = element("select", {}, ...examples.map(example => element("option", {}, example.title)));
  const showExample = () => {
    text.value = JSON.stringify(examples[picker.selectedIndex]?.value ?? {}, null, 2);
    text.rows = Math.min(18, text.value.split("\n").length + 1);
  };
  picker.addEventListener("change", showExample);
  showExample();
  return {
    nodes: [
      examples.length > 1 && element("label", { class: "field" }, "Example", picker),
      element("label", { class: "field" }, title, text),
      fileType && element("label", { class: "field" }, `Or a file (${fileType})`, file),
    ],
    read: () => (file.files?.[0] ? { type: fileType, content: file.files[0] } : { type: "application/json", content: text.value }),
  };
}
