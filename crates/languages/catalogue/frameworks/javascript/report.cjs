// What the runners for Jest and node:test share: the report's pipe, and the wording of errors.
"use strict";

const fs = require("fs");
const path = require("path");
const { stripVTControlCharacters } = require("util");

const MAX_FIELD_CHARACTERS = 4000;
const MAX_MESSAGE_CHARACTERS = 1400;
const MAX_FRAMES = 8;

// A solution may replace these, and tests may mock them.
const { writeSync } = fs;
const exit = process.exit.bind(process);

const root = process.cwd();
/** @param {string} name */
const listed = (name) => fs.readFileSync(`.gavel/${name}`, "utf8").split("\n").filter(Boolean).map((it) => path.resolve(it));
const [suite, solution] = [listed("suite"), listed("solution")];
const isHidden = fs.existsSync(".gavel/hidden");

// Node.js queues what it writes to a pipe in memory, and `process.exit` drops that queue.
for (const stream of [process.stdout, process.stderr]) Reflect.get(stream, "_handle")?.setBlocking?.(true);

/** Reads the key, which must be done before any of the solution runs. */
function takeKey() {
  const key = fs.readFileSync(100, "utf8").trim();
  fs.closeSync(100);
  return key;
}

/** @param {string} key */
function channel(key) {
  /** @param {string[]} fields */
  function send(...fields) {
    const escaped = fields.map((it) => it.slice(0, MAX_FIELD_CHARACTERS).replace(/\\/g, "\\\\").replace(/\n/g, "\\n").replace(/\t/g, "\\t"));
    const line = Buffer.from(`\n${key}\t${escaped.join("\t")}\n`);
    for (let done = 0; done < line.length; ) done += writeSync(101, line, done);
  }
  /** @param {string[]} fields */
  function end(...fields) {
    send(...fields);
    return exit(0);
  }
  return { send, end };
}

/** @param {string} text */
const tidy = (text) => stripVTControlCharacters(text).replaceAll(`file://${root}/`, "").replaceAll(`${root}/`, "");
/** @param {any} error */
const framesOf = (error) => String(error?.stack).split("\n").filter((line) => /^\s+at /.test(line));
/** @param {string | undefined} frame @param {string[]} files */
const isIn = (frame, files) => files.some((file) => frame?.includes(`${file}:`));

/**
 * The error, and then its way through these files.
 * @param {any} error @param {string[]} files
 */
function describe(error, files = [...solution, ...suite]) {
  const isNamed = error?.name && !/^(Assertion)?Error$/.test(error.name);
  const said = error?.message === undefined ? String(error) : `${isNamed ? `${error.name}: ` : ""}${error.message}`;
  const frames = framesOf(error).filter((frame) => isIn(frame, files)).slice(0, MAX_FRAMES);
  return [tidy(said).trim().slice(0, MAX_MESSAGE_CHARACTERS), ...frames.map(tidy)].join("\n");
}

/**
 * Says whether the suite or the solution is the reason that a file of tests cannot be loaded.
 * @param {any} error
 */
function blame(error) {
  const [frames, message] = [framesOf(error), String(error?.message)];
  const last = frames.map((frame) => isIn(frame, solution)).lastIndexOf(true);
  const importer = /(?:imported from |Require stack:\n- |' from ')([^'\n]+)/.exec(message)?.[1];
  const isByTests = importer ? suite.includes(path.resolve(importer)) : last < 0;
  const lacksLibrary = /^Cannot find (module|package) '[^./]/.test(message);
  if (isByTests && suite.length > 0 && (lacksLibrary || error?.name === "ReferenceError")) return ["broken", describe(error)];
  if (!isHidden) return ["unloadable", describe(error)];
  // Where the tests have called the solution as they were loaded, the message may hold their data.
  const holdsOnlyNames = /^Cannot find (module|package) |export named|^Named export |is not a (function|constructor)$/.test(message);
  const isOwn = last < 0 ? holdsOnlyNames : !isIn(frames[last + 1], suite);
  return ["unloadable", isOwn ? describe(error, solution) : `${error?.name ?? "An error"} while the hidden tests were loaded`];
}

/**
 * The suite's files that match or, if none does, all of its scripts.
 * @param {RegExp} usualNames
 */
function filesWithTests(usualNames) {
  const scripts = (suite.length > 0 ? suite : solution.slice(0, 1)).filter((it) => /\.[cm]?[jt]sx?$/.test(it) && !/\.(d\.ts|config\.\w+)$/.test(it));
  const named = scripts.filter((it) => usualNames.test(it.slice(root.length)));
  return named.length > 0 ? named : scripts;
}

/** Whether a test that was declared where this error was made is the solution's own. @param {any} error */
const isOfSolution = (error) => suite.length > 0 && framesOf(error).some((frame) => isIn(frame, solution));

module.exports = { root, suite, solution, isHidden, isOfSolution, takeKey, channel, tidy, describe, blame, filesWithTests };
