// Runs a suite under node:test, with a process for each file as `node --test` has. This file is both
// the program and its reporter.
"use strict";

const assert = require("assert");
const fs = require("fs");
const path = require("path");
const { pathToFileURL } = require("url");
const { suite, solution, isHidden, originals, takeKey, channel, tidy, describe, blame, blameSyntax, filesWithTests } = require("./report.cjs");

/** @type {any} */
const Module = require("module");
const { setImmediate } = globalThis;
const { writeFileSync } = fs;
const [, , toolchain, isLater] = process.argv.splice(0, Infinity, ...process.argv.slice(0, 2));
const TEST_NAMES = /\/(test|test-[^/]*|[^/]*[._-](test|spec))\.\w+$/;
const USUAL_NAMES = new RegExp(`/test/|${TEST_NAMES.source}`);

/** @type {{ key: string, files: [string, string][], scripts: [string, string][] }} */
const { key, files, scripts } = isLater
  ? JSON.parse(fs.readFileSync(0, "utf8"))
  : { key: takeKey(), files: filesWithTests(USUAL_NAMES).map((it) => [it, fs.readFileSync(it, "utf8")]), scripts: [...originals] };
for (const [name, text] of scripts) originals.set(name, text);
const { send, end } = channel(key);
const [file, source] = files.shift() ?? end("end");
let isLoaded = false;

/** @param {string[]} options @param {object} settings */
const node = (options, settings) => require("child_process").spawnSync(process.execPath, options, settings);
/** @param {string} name */
const read = (name) => (name === file ? source : fs.readFileSync(name, "utf8"));

/** @param {string} name @param {string} text @param {string} message @returns {never} */
const refuse = (name, text, message) => end(...blameSyntax(name, text, message));

/** @param {string} name */
const stem = (name) => name.replace(/(\/index)?\.[cm]?[jt]s$/, "");
const imported = new Set(
  scripts
    .filter(([name]) => suite.includes(name))
    .flatMap(([name, text]) => [...text.matchAll(/\b(?:from|import|require)[\s(]*["'](\.[^"'\n]*)/g)].map((it) => stem(path.resolve(name, "..", it[1])))),
);
/**
 * Whether the file holds hidden tests. A helper is run like one, but stays on the disk for those that import it.
 * @param {string} name @param {string} text
 */
const isSecret = (name, text) => isHidden && (TEST_NAMES.test(name) || text.includes("node:test")) && !imported.has(stem(name));

/** Has the TypeScript compiler strip the types, where that is the submission's language. */
function supportTypeScript() {
  const typescript = require(path.join(fs.realpathSync(toolchain), "../../lib/typescript.js"));
  const compilerOptions = { module: "commonjs", target: "es2022", esModuleInterop: true };
  Module._extensions[".ts"] = (/** @type {any} */ module, /** @type {string} */ fileName) => {
    const text = read(fileName);
    const { outputText, diagnostics } = typescript.transpileModule(text, { fileName, compilerOptions, reportDiagnostics: true });
    const host = { getCanonicalFileName: String, getCurrentDirectory: process.cwd, getNewLine: () => "\n" };
    if (diagnostics.length > 0) refuse(fileName, text, typescript.formatDiagnostics(diagnostics, host));
    module._compile(outputText, fileName);
  };
  // An import names a TypeScript file by the ending that it will have.
  const resolve = Module._resolveFilename;
  Module._resolveFilename = (/** @type {string} */ name, /** @type {any} */ parent, /** @type {any[]} */ ...rest) => {
    const typed = name.replace(/^(\..*)\.js$/, "$1.ts");
    return resolve(typed !== name && fs.existsSync(path.resolve(parent.path, typed)) ? typed : name, parent, ...rest);
  };
}

/** A module's syntax error does not say where it is, so each file is checked by itself. */
function checkSyntax() {
  for (const name of [...suite, ...solution].filter((it) => /\.[cm]?js$/.test(it))) {
    const input = read(name);
    const type = /^\s*(import|export)\b[^(]/m.test(input) || name.endsWith(".mjs") ? "module" : "commonjs";
    const { status, stderr } = node(["--check", `--input-type=${type}`], { input });
    if (status === 1) refuse(name, input, String(stderr).split(/\n\s+at /)[0].replace("[stdin]", name));
  }
}

async function load() {
  const hide = () => isSecret(file, source) && writeFileSync(file, "");
  if (isHidden) {
    for (const [later, text] of files) if (isSecret(later, text)) writeFileSync(later, "");
    writeFileSync(file, source);
  }
  if (path.basename(toolchain) === "tsc") supportTypeScript();
  if (file.endsWith(".ts") && Module._extensions[".ts"]) {
    hide();
    return require(file);
  }
  if (!isHidden) return import(pathToFileURL(file).href);
  // All ES modules are read before the first one runs. A CommonJS file is read again, so it comes from memory.
  const loadScript = Module._extensions[".js"];
  Module._extensions[".js"] = (/** @type {any} */ module, /** @type {string} */ name) =>
    name === file ? module._compile(source, name) : loadScript(module, name);
  process.once("hide", hide);
  const first = JSON.stringify("data:text/javascript,process.emit('hide')");
  return import(`data:text/javascript,${encodeURIComponent(`import ${first}; import ${JSON.stringify(pathToFileURL(file))}`)}`);
}

/** The names of the running test and of those around it. @type {string[]} */
const running = [];

/** @param {AsyncIterable<{ type: string, data: any }>} events */
module.exports = async function* report(events) {
  /** @type {string[]} */
  const names = [];
  let count = 0;
  for await (const { type, data } of events) {
    if (type === "test:dequeue") running.splice(data.nesting, Infinity, data.name);
    if (type === "test:start") names.splice(data.nesting, Infinity, data.name);
    if (type === "test:diagnostic" && /^(Error|Warning): .*(asynchronous activity|uncaught)/.test(data.message)) send("error", tidy(data.message));
    if (type !== "test:pass" && type !== "test:fail") continue;

    if (suite.length > 0 && solution.some((it) => data.file?.endsWith(it))) continue;

    const { error, type: kind } = data.details;
    const isSkipped = data.skip !== undefined || data.todo !== undefined;
    // A suite counts only for what its tests cannot show.
    if (kind === "suite" && !isSkipped && (!error || error.failureType === "subtestsFailed")) continue;
    const [id, way] = [`${files.length} ${count++}`, [...names.slice(0, data.nesting), data.name]];
    send("found", id, way.join(" > "), way.join(" "), data.name);
    const cause = error?.cause ?? error;
    const isAssertion = cause?.code === "ERR_ASSERTION" || error?.failureType === "subtestsFailed";
    if (isSkipped || !error) send(isSkipped ? "skipped" : "passed", id);
    else send(isAssertion ? "failed" : "crashed", id, describe(cause));
  }
  if (!isLoaded) return;
  if (files.length === 0) end("end");
  const stdio = ["pipe", 1, 2, ...Array(98).fill("ignore"), 101];
  const { status, signal } = node([...process.execArgv, __filename, toolchain, "later"], { stdio, input: JSON.stringify({ key, files, scripts }) });
  if (signal) process.kill(process.pid, signal);
  process.exit(status ?? 1);
  yield "";
};

// Events reach the reporter only when the event loop turns, which a test that spins never lets it.
require("node:test").beforeEach(async () => {
  await new Promise((resolve) => setImmediate(resolve));
  send("began", running.join(" > "));
});
Object.freeze(assert.strict);
Object.freeze(assert);
load().then(
  () => (isLoaded = true),
  (error) => {
    if (error?.name === "SyntaxError") checkSyntax();
    end(...blame(error));
  },
);
