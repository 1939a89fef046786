// Runs a suite under Jest, in this one process. This file is also Jest's environment and transformer.
"use strict";

const fs = require("fs");
const os = require("os");
const path = require("path");
const vm = require("vm");
const { createRequire } = require("module");
const { root, suite, solution, isHidden, isOfSolution, takeKey, channel, tidy, describe, blame, blameSyntax, filesWithTests } = require("./report.cjs");

const USUAL_NAMES = /\/__tests__\/|[/.](test|spec)\.\w+$/;
/** The suite's own settings are obeyed as far as they do not concern what runs, or how it is reported. */
const SETTINGS = /^(setupFiles|setupFilesAfterEnv|moduleNameMapper|modulePaths|moduleDirectories|testTimeout|globals|fakeTimers|(clear|reset|restore)Mocks|resetModules)$/;

const { send, end } = channel(takeKey());
const fromJest = createRequire(fs.realpathSync(path.join(process.argv[2], "jest/package.json")));
const fromCore = createRequire(fromJest.resolve("@jest/core"));
const fromConfig = createRequire(fromCore.resolve("jest-config"));
const tests = filesWithTests(USUAL_NAMES);
const cacheDirectory = fs.mkdtempSync(path.join(os.tmpdir(), "jest-"));
/** The sources of hidden tests, whose files are empty. */
const sources = new Map(isHidden ? tests.map((it) => [it, fs.readFileSync(it, "utf8")]) : []);

/** @type {Map<object, string>} */
const ids = new Map();
/** The files of tests that were loaded without an error. @type {Set<string>} */
const loaded = new Set();

/** @param {any} test */
function idOf(test) {
  if (!ids.has(test)) {
    const way = [];
    for (let node = test; node.parent; node = node.parent) way.unshift(node.name);
    ids.set(test, String(ids.size));
    // The judge passes over what is said of a test that was never found.
    if (!isOfSolution(test.asyncError)) send("found", String(ids.size - 1), way.join(" "), way.join(" > "), way.join(" › "), test.name);
  }
  return String(ids.get(test));
}

/** @param {any} block */
const announce = (block) => block.children.forEach((/** @type {any} */ it) => (it.children ? announce(it) : idOf(it)));
/** Jest keeps an error together with another that says where the test was declared. @param {any} kept */
const thrown = (kept) => (Array.isArray(kept) ? (kept[0] ?? kept[1]) : kept);

class Environment extends fromConfig("jest-environment-node").TestEnvironment {
  /** @param {any} config @param {any} context */
  constructor(config, context) {
    super(config, context);
    this.file = context.testPath;
  }

  /** @param {any} event @param {any} state */
  handleTestEvent({ name, test }, state) {
    // Jest's own console adds a stack trace to all that is printed.
    if (name === "setup") this.global.console = console;
    if (name === "run_start") loaded.add(this.file);
    if (name === "run_start") announce(state.rootDescribeBlock);
    if (name === "test_start" && !isOfSolution(test.asyncError)) send("began", idOf(test));
    if (name === "test_skip" || name === "test_todo") send("skipped", idOf(test));
    if (name === "test_done") this.finishing = test;
    // Jest adds the errors of `expect.assertions` and of snapshots after this handler has seen a test end.
    else if (this.finishing) this.finish();
    if (name === "run_finish") for (const error of state.unhandledErrors) send("error", describe(thrown(error)));
  }

  finish() {
    const test = this.finishing;
    this.finishing = undefined;
    if (test.errors.length === 0) return send("passed", idOf(test));
    const error = thrown(test.errors[0]);
    const isAssertion = error?.matcherResult || error?.code === "ERR_ASSERTION" || /^expect[.(]/.test(tidy(String(error?.message)));
    send(isAssertion ? "failed" : "crashed", idOf(test), describe(error));
  }
}

/** Babel takes long to load, so it gets only the files that need it. @param {string} text @param {string} filename */
function translate(text, filename) {
  const isTyped = /\.[cm]?tsx?$/.test(filename);
  if (!isTyped && !/\b(import|export|jest)\b/.test(text)) {
    vm.compileFunction(text.replace(/^#!/, "//"), [], { filename });
    return text;
  }
  const fromPreset = createRequire(fromJest.resolve("@babel/preset-env"));
  const plugins = ["@babel/plugin-transform-modules-commonjs", "@babel/plugin-transform-export-namespace-from", "@babel/plugin-transform-dynamic-import"]
    .map((it) => fromPreset.resolve(it));
  const presets = [
    ...(/\bjest\b/.test(text) ? [createRequire(fromConfig.resolve("babel-jest")).resolve("babel-preset-jest")] : []),
    ...(isTyped ? [fromJest.resolve("@babel/preset-typescript")] : []),
  ];
  const options = { babelrc: false, configFile: false, browserslistConfigFile: false, retainLines: true, highlightCode: false };
  return fromJest("@babel/core").transformSync(text, { ...options, sourceType: "unambiguous", filename, plugins, presets }).code;
}

/** @param {string} text @param {string} filename */
function transform(text, filename) {
  // Jest has by now written the file of tests that imports this one to its cache.
  for (const name of isHidden ? fs.readdirSync(cacheDirectory, { recursive: true, encoding: "utf8" }) : []) {
    if (/_[0-9a-f]{32}$/.test(name)) fs.rmSync(path.join(cacheDirectory, name), { force: true });
  }
  try {
    return { code: translate(sources.get(filename) ?? text, filename) };
  } catch (/** @type {any} */ error) {
    return end(...blameSyntax(filename, text, error.stack.split(/\n\s+at /)[0]));
  }
}

function ownSettings() {
  const name = ["jest.config.js", "jest.config.cjs", "jest.config.json", "package.json"].find((it) => suite.includes(path.resolve(it)));
  const all = name && require(path.resolve(name));
  const settings = (name === "package.json" ? all.jest : (all?.default ?? all)) ?? {};
  return Object.fromEntries(Object.entries(settings).filter(([key]) => SETTINGS.test(key)));
}

async function main() {
  if (tests.length === 0) end("end");
  for (const name of sources.keys()) fs.writeFileSync(name, "");
  const hasTypes = [...suite, ...solution].some((it) => /\.tsx?$/.test(it));
  const own = ownSettings();
  const config = {
    // An import names a TypeScript file by the ending that it will have.
    moduleNameMapper: hasTypes ? { "^(\\.\\.?/.+)\\.js$": "$1" } : {},
    ...own,
    setupFilesAfterEnv: [...(own.setupFilesAfterEnv ?? []), path.join(__dirname, "protect.cjs")],
    rootDir: root,
    cacheDirectory,
    testRegex: ".",
    testEnvironment: __filename,
    transform: { "\\.[cm]?[jt]sx?$": __filename },
    // The runner's own files and the installed libraries lie outside the working folder.
    transformIgnorePatterns: ["/node_modules/", "^(?!<rootDir>/)"],
    reporters: [path.join(__dirname, "silence.cjs")],
  };
  const options = { _: tests, runTestsByPath: true, runInBand: true, ci: true, cache: false, watchman: false, verbose: true };
  const { results } = await fromCore("@jest/core").runCLI({ ...options, config: JSON.stringify(config) }, [root]);
  for (const { testFilePath, testExecError, testResults } of results.testResults) {
    const isEmpty = loaded.has(testFilePath) && /must contain at least one test/.test(testExecError?.message);
    if (testExecError && !isEmpty && testResults.length === 0) end(...blame(testExecError));
  }
  end("end");
}

module.exports = Object.assign(Environment, { process: transform });
main().catch((error) => end("broken", describe(error)));
