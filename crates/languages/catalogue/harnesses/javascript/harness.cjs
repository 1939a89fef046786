// Calls a JavaScript solution for the judge. The arguments are the file to run and the source that it
// was made from, which differ for TypeScript.
"use strict";

const fs = require("fs");
const path = require("path");
const vm = require("vm");

const REQUESTS = 100;
const REPLIES = 101;
const MAX_DEPTH = 100;
const MAX_VALUES = 1000000;
const [file, sourceFile] = process.argv.slice(2);

/**
 * A type is its name followed by its parts. An empty array says nothing.
 * @typedef {any[]} Type
 */

// These are functions, since solutions extend them in the old way too.
/** @this {any} @param {any} val @param {any} next */
function ListNode(val = 0, next = null) {
  this.val = val;
  this.next = next;
}

/** @this {any} @param {any} val @param {any} left @param {any} right */
function TreeNode(val = 0, left = null, right = null) {
  this.val = val;
  this.left = left;
  this.right = right;
}

/** @param {string} line */
function reply(line) {
  const bytes = Buffer.from(`${line}\n`);
  for (let sent = 0; sent < bytes.length; ) sent += fs.writeSync(REPLIES, bytes, sent);
}

/** @param {string} line @returns {never} */
function giveUp(line) {
  reply(line.replace(/\n/g, " "));
  process.exit(0);
}

/** The judge sends nothing more until it has an answer, so only the first two lines come together. */
function* requests() {
  const buffer = Buffer.allocUnsafe(1 << 16);
  let chunks = [];
  for (let count; (count = fs.readSync(REQUESTS, buffer, 0, buffer.length, null)) > 0; ) {
    chunks.push(Buffer.from(buffer.subarray(0, count)));
    if (buffer[count - 1] !== 10) continue;
    const text = Buffer.concat(chunks).toString();
    chunks = [];
    yield* text.slice(0, -1).split("\n");
  }
}

/** Reads JSON. An integer that a double cannot hold becomes a BigInt. @param {string} text */
function parse(text) {
  let hasBig = false;
  if (!/\d{16}/.test(text)) return { value: JSON.parse(text), hasBig };
  // Every string gets a mark, so that none can be taken for a number's digits.
  const marked = text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"(:?)|[-\d][-+.\deE]*/g, (token, colon) => {
    if (token[0] === '"') return colon ? token : `"s${token.slice(1)}`;
    if (/[.eE]/.test(token) || Number.isSafeInteger(Number(token))) return token;
    hasBig = true;
    return `"n${token}"`;
  });
  const unmark = (/** @type {string} */ it) => (it[0] === "n" ? BigInt(it.slice(1)) : it.slice(1));
  return { value: JSON.parse(marked, (_, it) => (typeof it === "string" ? unmark(it) : it)), hasBig };
}

/** @param {string} name */
const letters = (name) => name[0].toLowerCase() + name.slice(1).replace(/_/g, "").toLowerCase();

/** The spellings of `wanted`, with the exact one first. @param {string[]} names @param {string} wanted */
function spellings(names, wanted) {
  return [wanted, ...new Set(names.filter((name) => name && letters(name) === letters(wanted)))];
}

/** Runs the solution, and gives a function that looks a name up in it. @param {string} code */
async function load(code) {
  Object.assign(globalThis, { ListNode, TreeNode });
  const filename = path.resolve(file);
  const global = /** @type {any} */ (globalThis);
  const before = new Set(Object.getOwnPropertyNames(global));
  const lookUp = "function () { return eval(arguments[0]); }";
  const own = { exports: /** @type {any} */ ({}) };
  const ownRequire = require("module").createRequire(filename);
  let find;
  try {
    const parameters = ["exports", "require", "module", "__filename", "__dirname"];
    find = vm.compileFunction(`${code}\n;return ${lookUp}`, parameters, { filename });
  } catch (error) {
    if (!/\b(import|export|await)\b/.test(code)) {
      // Without the added line, the error is about the solution's own end.
      vm.compileFunction(code, [], { filename });
      throw error;
    }
  }
  if (find) {
    find = find.call(own.exports, own.exports, ownRequire, own, filename, process.cwd());
  } else {
    const alias = filename.replace(/js$/, "mjs");
    fs.writeFileSync(alias, `${code}\n;export const $lookUp = ${lookUp}`);
    global.require = ownRequire;
    own.exports = await import(alias);
    find = own.exports.$lookUp;
  }
  return (/** @type {string} */ name) => {
    try {
      const found = find(name);
      if (!before.has(name) || found !== global[name]) return found;
    } catch {
      // The name is not declared, or is a keyword.
    }
    return Object.hasOwnProperty.call(own.exports, name) ? own.exports[name] : undefined;
  };
}

/** Splits at a mark that is outside all brackets. @param {string} text @param {string} mark */
function split(text, mark) {
  const parts = [""];
  let depth = 0;
  for (const character of text.replace(/=>/g, "  ")) {
    depth += Number("<([{".includes(character)) - Number(">)]}".includes(character));
    if (character === mark && depth === 0) parts.push("");
    else parts[parts.length - 1] += character;
  }
  return parts.map((part) => part.trim());
}

/** Reads a type of TypeScript or JSDoc. @param {string} text @returns {Type} */
function parseType(text = "") {
  const members = split(text.replace(/^\s*(\?|readonly )/, ""), "|").filter((it) => !/^(null|undefined|)$/.test(it));
  const only = members.length === 1 ? members[0] : "";
  if (only.endsWith("[]")) return ["list", parseType(only.slice(0, -2))];
  if (only.startsWith("(")) return parseType(only.slice(1, -1));
  const [, name = "", inner] = /^(\w+)\.?(?:<(.*)>)?$/s.exec(only) || [];
  const parts = inner ? split(inner, ",").map((part) => parseType(part)) : [];
  if (name === "Promise") return parts[0] || [];
  if (name === "Array" || name === "ReadonlyArray") return ["list", ...parts];
  if (name === "Record" || name === "Object") return ["map", ...parts];
  return /^(Map|Set|ListNode|TreeNode|bigint|number|void)$/.test(name) ? [name, ...parts] : [];
}

/**
 * The types that the source gives a function: that of its value, and then that of each parameter.
 * @param {string} source @param {string} name @returns {Type[]}
 */
function annotatedTypes(source, name) {
  const head = `(?<![\\w$])${name}\\s*(?:[=:]\\s*(?:async\\s*)?(?:function\\s*\\w*\\s*)?)?(?:<[^()]*>)?`;
  const inParentheses = `\\(((?:[^()]|\\([^()]*\\))*)\\)\\s*(?::([^{;=]*))?(?:\\{|=>)`;
  const pattern = new RegExp(`${head}(?:${inParentheses}|(?<![\\w$])([\\w$]+)\\s*=>)`);
  // Solutions often begin with a comment that holds the definition of a node.
  const found = pattern.exec(source.replace(/\/\/.*|\/\*[^]*?(\*\/|$)/g, (it) => " ".repeat(it.length)));
  if (!found) return [];
  const before = source.slice(0, found.index);
  const last = before.slice(Math.max(0, before.lastIndexOf("/**")));
  const comment = /^\/\*\*[^]*\*\/[\s\w.]*$/.test(last) ? last : "";
  const documented = Array.from(comment.matchAll(/@param\s*\{([^}]*)\}/g), (it) => it[1]);
  const parameters = split(found[3] || found[1], ",").map((it, at) => split(split(it, "=")[0], ":")[1] || documented[at]);
  return [found[2] || /@returns?\s*\{([^}]*)\}/.exec(comment)?.[1], ...parameters].map((it) => parseType(it));
}

/** The solution's own type, completed by the problem's. @param {Type} own @param {Type?} declared @returns {Type} */
function merge(own = [], declared = []) {
  const theirs = declared?.[0] === "optional" ? declared[1] : declared || [];
  const isVague = own.length === 0 || (own[0] === "number" && theirs.length > 0) || /Node$/.test(theirs[0]);
  const name = isVague ? theirs[0] : own[0];
  if (!name) return [];
  const count = Math.max(own.length, theirs.length) - 1;
  return [name, ...Array.from({ length: count }, (_, at) => merge(own[at + 1], theirs[at + 1]))];
}

/**
 * @param {any} value @param {Type} type
 * @param {{ hasBig: boolean, node: (name: string, value: any) => any }} context @returns {any}
 */
function decode(value, [name, first, second] = [], context) {
  if (!name || value === null) return value;
  if (typeof value !== "object") {
    // A BigInt cannot be added to a number, so if one long of a case needs to be one, all are.
    const isBig = name === "bigint" || (name === "long" && context.hasBig);
    if (isBig && Number.isInteger(value)) return BigInt(value);
    return name === "double" ? Number(value) : value;
  }
  if (!Array.isArray(value)) {
    const hasNumbers = name === "Map" && /^(number|int|long|bigint)$/.test(first?.[0]);
    const key = (/** @type {string} */ it) => (hasNumbers ? decode(parse(it).value, first, context) : it);
    const entries = Object.entries(value).map(([it, item]) => [key(it), decode(item, second, context)]);
    return name === "Map" ? new Map(/** @type {any} */ (entries)) : Object.fromEntries(entries);
  }
  if (name === "ListNode") {
    return value.reduceRight((next, item) => Object.assign(context.node(name, item), { next }), null);
  }
  if (name === "TreeNode") {
    const nodes = value.map((item) => (item === null ? null : context.node(name, item)));
    let next = 1;
    for (const node of nodes.filter(Boolean)) [node.left, node.right] = [nodes[next++] ?? null, nodes[next++] ?? null];
    return nodes[0] ?? null;
  }
  const items = value.map((item) => decode(item, first, context));
  return name === "Set" ? new Set(items) : items;
}

/** @param {any} value @param {Type} type @returns {string} */
function encode(value, [name, first, second] = [], depth = 0) {
  if (value === null || value === undefined) return /Node$/.test(name) ? "[]" : "null";
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "boolean" || typeof value === "bigint") return `${value}`;
  if (typeof value === "number") {
    if (!Number.isFinite(value)) giveUp(`!holds ${value}, which JSON cannot`);
    // The shortest form of 2 ** 60 ends in zeros that are not its digits.
    return Math.abs(value) > 2 ** 53 && Math.abs(value) < 1e21 ? `${BigInt(value)}` : `${value}`;
  }
  if (typeof value !== "object") giveUp(`!holds a ${typeof value}, which JSON cannot`);
  if (depth === MAX_DEPTH) giveUp(`!contains itself, or is nested more than ${MAX_DEPTH} deep`);
  const items = value instanceof Map ? null : itemsOf(value, name);
  if (items) return `[${Array.from(items, (item) => encode(item, first, depth + 1)).join(",")}]`;
  const members = Array.from(value instanceof Map ? value : Object.entries(value), ([key, item]) => {
    if (typeof key === "object") giveUp("!has an object as a key, which JSON cannot");
    return `${JSON.stringify(String(key))}:${encode(item, second, depth + 1)}`;
  });
  return `{${members.join(",")}}`;
}

/** The items of whatever is written as an array. @param {any} value @param {string} name */
function itemsOf(value, name) {
  if (Array.isArray(value)) return value;
  const items = [];
  const isNode = "val" in value && (/Node$/.test(name) || /Node$/.test(value.constructor?.name));
  if (isNode && ("left" in value || "right" in value || name === "TreeNode")) {
    // Trees may share their nodes, so only the count can show a cycle.
    const nodes = [value];
    for (const node of nodes) {
      if (items.push(node ? node.val : null) > 2 * MAX_VALUES) {
        giveUp(`!is a tree with a cycle, or with more than ${MAX_VALUES} values`);
      }
      if (node) nodes.push(node.left, node.right);
    }
    while (items[items.length - 1] === null) items.pop();
  } else if (isNode && ("next" in value || name === "ListNode")) {
    for (let node = value, behind = value; node; node = node.next) {
      if (items.push(node.val) % 2 === 0) behind = behind.next;
      if (node.next === behind) giveUp("!is a linked list with a cycle");
    }
  } else if (Symbol.iterator in value) {
    for (const item of value) if (items.push(item) === MAX_VALUES) break;
  } else {
    return null;
  }
  return items;
}

/** @param {any} object @param {string} wanted */
function methodOf(object, wanted) {
  const names = /** @type {string[]} */ ([]);
  for (let it = object; it && it !== Object.prototype; it = Object.getPrototypeOf(it)) {
    if (it !== Function.prototype) names.push(...Object.getOwnPropertyNames(it));
  }
  return spellings(names, wanted).find((it) => names.includes(it) && typeof object[it] === "function");
}

/** Gives the function that answers a case. @param {any} description */
async function prepare({ name, class: isClass, result, types: declared }) {
  const source = fs.readFileSync(sourceFile, "utf8");
  const lookUp = await load(file === sourceFile ? source : fs.readFileSync(file, "utf8"));
  const topName = spellings(source.match(/[\w$]+/g) || [], name).find((it) => typeof lookUp(it) === "function");
  const [top, Solution] = [topName && lookUp(topName), lookUp("Solution")];
  const nodes = /** @type {any} */ ({ ListNode: lookUp("ListNode") || ListNode, TreeNode: lookUp("TreeNode") || TreeNode });
  const node = (/** @type {string} */ kind, /** @type {any} */ value) => new nodes[kind](value);
  const known = new Map();

  /**
   * @param {string} wanted @param {string} ownName @param {Function} target
   * @param {any[]} given @param {boolean} hasBig
   */
  function bind(wanted, ownName, target, given, hasBig) {
    if (!known.has(wanted)) {
      const ownPart = source.slice(isClass ? Math.max(0, source.search(`(class|function|var) +${topName}\\b`)) : 0);
      const [own, theirs] = [annotatedTypes(ownPart, ownName.replace(/\$/g, "\\$")), declared[wanted]];
      const length = Math.max(own.length, theirs.length);
      known.set(wanted, Array.from({ length }, (_, at) => merge(own[at], theirs[at])));
    }
    const misfit = `?the number of arguments of ${ownName} must be ${target.length}, not ${given.length}`;
    if (target.length < given.length && !/^class|^[^)]*(=|\.\.\.)|arguments|native code/.test(`${target}`)) giveUp(misfit);
    const types = known.get(wanted);
    const values = given.map((it, at) => decode(it, types[at + 1], { hasBig, node }));
    // A parameter that is left out may be optional, so it is a misfit only if no value comes of it.
    const check = (/** @type {any} */ value) => {
      if (target.length > given.length && (Number.isNaN(value) || (value === undefined && !isClass && result === null))) giveUp(misfit);
      return value;
    };
    return { values, types, check };
  }

  /** @param {any[]} given @param {boolean} hasBig */
  async function callFunction(given, hasBig) {
    const owners = typeof Solution === "function" ? [new Solution(), Solution] : [Solution];
    const owner = owners.find((it) => it && methodOf(it, name));
    const ownName = owner ? methodOf(owner, name) : topName;
    if (!ownName) giveUp(`?the source has no function named ${name}, in Solution or at the top level`);
    const target = owner ? owner[ownName] : top;
    const { values, types, check } = bind(name, ownName, target, given, hasBig);
    const value = check(await target.apply(owner, values));
    return result === null ? encode(value, types[0]) : encode(values[result], types[result + 1]);
  }

  /** @param {any[][]} calls @param {boolean} hasBig */
  async function callClass([[, ...given], ...calls], hasBig) {
    if (!topName) giveUp(`?the source has no class named ${name}`);
    const maker = `${top}`.startsWith("class") ? "constructor" : topName;
    const object = new top(...bind(name, maker, top, given, hasBig).values);
    const [answers, methods] = [["null"], new Map()];
    for (const [wanted, ...given] of calls) {
      if (!methods.has(wanted)) methods.set(wanted, methodOf(object, wanted));
      const method = methods.get(wanted) || giveUp(`?it has no method named ${wanted}`);
      const { values, types, check } = bind(wanted, method, object[method], given, hasBig);
      const value = object[method](...values);
      const settled = check(value instanceof Promise ? await value : value);
      answers.push(types[0][0] === "void" ? "null" : encode(settled, types[0]));
    }
    return `[${answers.join(",")}]`;
  }

  return isClass ? callClass : callFunction;
}

/** An error's report, with the solution's own frames and line numbers. @param {any} error */
function describe(error) {
  if (!(error instanceof Error)) return `Uncaught ${require("util").inspect(error)}`;
  const lines = `${error.stack}`.split("\n");
  const isFrame = (/** @type {string} */ line) => /^\s+at /.test(line);
  const last = lines.map((line) => isFrame(line) && line.includes(`${process.cwd()}/`) && !/\/\.(call|start)/.test(line)).lastIndexOf(true);
  const stack = lines.filter((line, at) => at <= last || !isFrame(line)).join("\n");
  if (!fs.existsSync(`${file}.map`)) return stack.replace(/script\.mjs/g, file);
  const map = new (require("module").SourceMap)(JSON.parse(fs.readFileSync(`${file}.map`, "utf8")));
  return stack.replace(/script\.js:(\d+):(\d+)/g, (_, line, column) => {
    const { originalLine, originalColumn } = /** @type {any} */ (map.findEntry(line - 1, column - 1));
    return `${sourceFile}:${originalLine + 1}:${originalColumn + 1}`;
  });
}

async function main() {
  let answer;
  for (const line of requests()) {
    const { value, hasBig } = parse(line);
    if (answer) reply(`=${await answer(value, hasBig)}`);
    else answer = await prepare(value);
  }
  // Timers that the solution has left must not keep the process alive.
  process.exit(0);
}

main().catch((error) => {
  process.stderr.write(`${describe(error)}\n`);
  process.exit(1);
});
