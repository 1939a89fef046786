// Colours comments, strings, numbers, calls and common keywords. It knows no grammar.

import { element } from "../shared/dom.js";

/** A longer program is shown plain, so that typing stays quick. */
const MAX_LENGTH = 30_000;

const HASH = "#.*";
const DASHES = "--.*";
const SLASHES = String.raw`//.*|/\*[^]*?(?:\*/|(?![^]))`;
/** By slug. The others have C's. */
const COMMENTS = new Map([
  ...["python", "python2", "python-ml", "pypy", "pytest", "bash", "executable", "ruby", "perl", "r",
    "julia", "elixir", "nim"].map(slug => /** @type {const} */ ([slug, HASH])),
  ["lua", DASHES], ["sql", DASHES], ["haskell", DASHES],
  ["lisp", ";.*"], ["clojure", ";.*"], ["assembly", ";.*"],
  ["erlang", "%.*"], ["prolog", "%.*"], ["octave", "[%#].*"],
  ["basic", "'.*"], ["visual-basic", "'.*"], ["fortran", "!.*"], ["cobol", String.raw`\*>.*`],
  ["ocaml", String.raw`\(\*[^]*?(?:\*\)|(?![^]))`],
]);

const STRING = String.raw`"""[^]*?"""|"(?:\\.|[^"\\\n])*"|(?<![&<])'(?:\\.|[^'\\\n])*'`;
const KEYWORD = `#include #define and as async auto await begin bool break case catch char class const
  continue def default defer do done double elif else end enum except export extends false False fi
  final finally float fn for from fun func function if impl import in int interface lambda let long
  loop match module mut namespace new nil None not null or package pass private pub public raise
  return static struct switch then throw throws trait true True try type unsigned use using val var
  void while with yield`.split(/\s+/).join("|");
const KINDS = ["comment", "string", "number", "keyword", "call"];

/**
 * The same text in pieces, or none if it is to stay plain.
 * @param {string} source
 * @param {string} slug
 */
export function highlight(source, slug) {
  if (source.length > MAX_LENGTH || slug === "text") return [];
  const pattern = new RegExp(String.raw`(${COMMENTS.get(slug) ?? SLASHES})|(${STRING})|(\b\d[\w.]*)` +
    String.raw`|((?<![\w.])(?:${KEYWORD})\b)|(\b\w+!?(?=\())`, "g");
  /** @type {(Node | string)[]} */
  const pieces = [];
  let end = 0;
  for (const match of source.matchAll(pattern)) {
    const kind = KINDS[match.slice(1).findIndex(Boolean)];
    pieces.push(source.slice(end, match.index), element("span", { class: kind }, match[0]));
    end = match.index + match[0].length;
  }
  return [...pieces, source.slice(end)];
}
