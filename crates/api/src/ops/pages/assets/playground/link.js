// Links. All that they carry is in the fragment, which a browser sends to no server.

import { address } from "../shared/api.js";
import { fromBase64, toUrlSafe } from "../shared/base64.js";
import { asCases } from "./cases.js";

/**
 * A stored submission is named by its token. A live run is not stored, so its link has the program.
 * @typedef {object} Link
 * @property {string} [submission]
 * @property {string} [language] A slug.
 * @property {string} [source]
 * @property {string} [stdin]
 * @property {import("./cases.js").Case[]} [cases]
 */

/** Unpacked. A short link could otherwise fill the memory. */
const MAX_BYTES = 4 << 20;
const TOKEN = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** @param {Link} link */
export async function writeLink({ submission, ...rest }) {
  const parts = new URLSearchParams(submission ? { submission } : {});
  const json = new Blob([JSON.stringify(rest)]);
  if (json.size > MAX_BYTES && !submission) throw new Error("This is too large for a link, which holds 4 MB.");
  if (json.size <= MAX_BYTES && Object.values(rest).some(Boolean)) {
    const packed = await new Response(json.stream().pipeThrough(new CompressionStream("deflate"))).arrayBuffer();
    parts.set("with", toUrlSafe(new Uint8Array(packed)));
  }
  return address(`playground#${parts}`);
}

/**
 * @param {string} fragment
 * @returns {Promise<Link | undefined>}
 */
export async function readLink(fragment) {
  const parts = new URLSearchParams(fragment.slice(1));
  const [submission, packed] = [parts.get("submission") ?? undefined, parts.get("with")];
  if (submission === undefined && packed === null) return undefined;
  const found = packed === null ? {} : await unpack(packed).catch(() => undefined);
  const text = (/** @type {unknown} */ value) => (typeof value === "string" ? value : undefined);
  const isWhole = submission === undefined ? text(found?.source) !== undefined : found && TOKEN.test(submission);
  if (!isWhole) throw new Error("This link is damaged or cut short.");
  const { language, source, stdin, cases } = found;
  return { submission, language: text(language), source: text(source), stdin: text(stdin), cases: asCases(cases) };
}

/** @param {string} packed */
async function unpack(packed) {
  let bytes = 0;
  const capped = new TransformStream({
    transform(chunk, next) {
      bytes += chunk.length;
      if (bytes > MAX_BYTES) throw new RangeError("too large");
      next.enqueue(chunk);
    },
  });
  const stream = new Blob([fromBase64(packed)]).stream();
  return new Response(stream.pipeThrough(new DecompressionStream("deflate")).pipeThrough(capped)).json();
}
