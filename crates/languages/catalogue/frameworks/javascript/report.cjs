// What the runners for Jest and node:test share: the report's pipe, and the wording of errors.
"use strict";

const fs = require("fs");
const path = require("path");
const { stripVTControlCharacters } = require("util");

const MAX_FIELD_CHARACTERS = 4000;
const MAX_MESSAGE_CHARACTERS = 1400;
const MAX_FRAMES = 8;
const SCRIPT = /\.[cm]?[jt]sx?$/;
/** Messages that hold nothing but a name, which is their first group. */
const MISSING_NAMES = [
  /^Cannot find (?:module|package) '([^'\n]+)'/,
  /does not provide an export named '([\w$]+)'/,
  /^Named export '([\w$]+)' not found/,
  /^([\w$]+) is not defined$/,
  /([\w$]+)\)? is not a (?:function|constructor)$/,
];
/** The parts of a suite that hold no data: its imports, and the names that it calls. */
const NAMES_IN_TESTS = /\bimport\b[\w$\s{},*]*["'][^"'\n]*|\b(?:require|import)\(["'][^"'\n]*|\b[A-Za-z_$][\w$]*(?=\()/g;

// A solution may replace these, and tests may mock them.
const { writeSync } = fs;
const exit = process.exit.bind(process);

const root = process.cwd();
/** @param {string} name */
const listed = (name) => fs.readFileSync(`.gavel/${name}`, "utf8").split("\n").filter(Boolean).map((it) => path.resolve(it));
const [suite, solution] = [listed("suite"), listed("solution")];
const isHidden = fs.existsSync(".gavel/hidden");
/** With hidden tests, these are the scripts as they were before the solution could write to them. */
const originals = new Map((isHidden ? [...solution, ...suite] : []).filter((it) => SCRIPT.test(it)).map((it) => [it, fs.readFileSync(it, "utf8")]));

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
 * The solution may have put the tests' data in any part of the error, so this quotes only the sources.
 * @param {any} error
 */
function describeWithoutData(error) {
  const quotable = [...originals].flatMap(([name, text]) => (solution.includes(name) ? text : (text.match(NAMES_IN_TESTS) ?? [])));
  const isQuotable = (/** @type {string} */ name) => quotable.some((text) => text.includes(name));
  const [name, message] = [String(error?.name), tidy(String(error?.message)).slice(0, MAX_MESSAGE_CHARACTERS)];
  const kind = /^(Type|Range|Reference|Syntax|Assertion)Error$/.test(name) || (/^\w+Error$/.test(name) && isQuotable(name)) ? name : "Error";
  const [whole, missing] = MISSING_NAMES.map((it) => it.exec(message)).find(Boolean) ?? [];
  // The path of a missing module may have been resolved, so that only its end is in a source.
  const shown = missing && [missing, path.basename(missing)].find(isQuotable);
  const said = whole && shown ? `${kind}: ${whole.replace(`${missing})`, missing).replace(missing, () => shown)}` : `${kind} while the hidden tests were loaded`;
  const way = framesOf(error).flatMap((frame) => {
    const file = solution.find((it) => isIn(frame, [it])) ?? "";
    const number = Number(/:(\d+):\d+\)?$/.exec(frame)?.[1]);
    const line = originals.get(file)?.split("\n")[number - 1];
    return line === undefined ? [] : `    at ${tidy(file)}:${number}: ${line.trim().slice(0, 200)}`;
  });
  return [said, ...way.slice(0, MAX_FRAMES)].join("\n");
}

/**
 * Says whose fault a syntax error is. A file that the solution has written may hold the tests' data.
 * @param {string} name @param {string} text @param {string} message
 */
function blameSyntax(name, text, message) {
  if (suite.includes(name)) return ["broken", tidy(message).trim()];
  return ["unloadable", isHidden && originals.get(name) !== text ? describeWithoutData(new SyntaxError()) : tidy(message).trim()];
}

/**
 * Says whether the suite or the solution is the reason that a file of tests cannot be loaded.
 * @param {any} error
 */
function blame(error) {
  const [frames, message] = [framesOf(error), String(error?.message)];
  const importer = /(?:imported from |Require stack:\n- |' from ')([^'\n]+)/.exec(message)?.[1];
  const isByTests = importer ? suite.includes(path.resolve(importer)) : !frames.some((frame) => isIn(frame, solution));
  const lacksLibrary = /^Cannot find (module|package) '[^./]/.test(message);
  if (isByTests && suite.length > 0 && (lacksLibrary || error?.name === "ReferenceError")) return ["broken", describe(error)];
  return ["unloadable", isHidden ? describeWithoutData(error) : describe(error)];
}

/**
 * The suite's files that match or, if none does, all of its scripts.
 * @param {RegExp} usualNames
 */
function filesWithTests(usualNames) {
  const scripts = (suite.length > 0 ? suite : solution.slice(0, 1)).filter((it) => SCRIPT.test(it) && !/\.(d\.ts|config\.\w+)$/.test(it));
  const named = scripts.filter((it) => usualNames.test(it.slice(root.length)));
  return named.length > 0 ? named : scripts;
}

/** Whether a test that was declared where this error was made is the solution's own. @param {any} error */
const isOfSolution = (error) => suite.length > 0 && framesOf(error).some((frame) => isIn(frame, solution));

module.exports = { root, suite, solution, isHidden, originals, isOfSolution, takeKey, channel, tidy, describe, blame, blameSyntax, filesWithTests };
