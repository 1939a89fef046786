// Links. All that they carry is in the fragment, which a browser sends to no server.

import { address } from "../shared/api.js";
import { fromBase64, toUrlSafe } from "../shared/base64.js";
import { asCases } from "./cases.js";

/**
 * Work that is not stored on the server, so that its link must hold it.
 * @typedef {object} Shared
 * @property {string} [language] A slug.
 * @property {string} [source]
 * @property {string} [stdin]
 * @property {(import("./cases.js").Case | null)[]} [cases]
 * @property {string} [function]
 * @property {string} [problem]
 * @property {boolean} [images]
 * @property {object} [attributes]
 * @property {object} [limits]
 *
 * @typedef {{ kind: "submission" | "copy", id: string } | { kind: "problem", id: string, language: string | null }
 *   | { kind: "program", shared: Shared } | { kind: "none" }} Link
 */

/** Unpacked. A short link could otherwise fill the memory. */
const MAX_BYTES = 4 << 20;
const IDS = /** @type {const} */ ([
  ["submission", /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i],
  ["problem", /^[\da-z][\w.-]*$/i],
  ["copy", /^\w+$/],
]);
const DAMAGED = "This link is damaged or cut short.";

/** @param {string} token */
export const linkToSubmission = token => address(`playground#submission=${token}`);

/** @param {Shared} shared */
export async function linkTo(shared) {
  const json = new Blob([JSON.stringify(shared)]);
  if (json.size > MAX_BYTES) throw new Error("This is too large for a link, which holds 4 MB.");
  const packed = await new Response(json.stream().pipeThrough(new CompressionStream("deflate"))).arrayBuffer();
  return address(`playground#with=${toUrlSafe(new Uint8Array(packed))}`);
}

/**
 * @param {string} fragment
 * @returns {Promise<Link>}
 */
export async function readLink(fragment) {
  const parts = new URLSearchParams(fragment.slice(1));
  for (const [kind, shape] of IDS) {
    const id = parts.get(kind);
    if (id === null) continue;
    if (!shape.test(id)) throw new Error(DAMAGED);
    return kind === "problem" ? { kind, id, language: parts.get("language") } : { kind, id };
  }
  const packed = parts.get("with");
  if (packed === null) return { kind: "none" };
  const found = await unpack(packed).catch(() => undefined);
  if (typeof found?.source !== "string") throw new Error(DAMAGED);
  const texts = ["language", "source", "stdin", "function", "problem"].filter(key => typeof found[key] === "string");
  const { cases, images, attributes, limits } = found;
  return { kind: "program", shared: { ...Object.fromEntries(texts.map(key => [key, found[key]])), cases: asCases(cases), images, attributes, limits } };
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
