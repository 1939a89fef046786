// Writes a request as a command for a POSIX shell.

import { address } from "./api.js";
import { headerName, needsKey } from "./keys.js";

/**
 * @typedef {object} Request
 * @property {string} method
 * @property {string} path With its query.
 * @property {[string, string][]} headers
 * @property {string | File} [body]
 * @property {boolean} [authorizes] Whether it needs the authorization key.
 */

/** Linux refuses an argument of 128 KB, and a character may take three bytes. */
const MAX_ARGUMENT_LENGTH = 30_000;

/** @param {string} word */
const quote = word => `'${word.replaceAll("'", `'\\''`)}'`;

/**
 * Where an API key belongs, the command names a variable.
 * @param {Request} request
 */
export function asCurl({ method, path, headers, body, authorizes }) {
  const implied = body === undefined ? "GET" : "POST";
  const verb = method === implied ? "" : method === "HEAD" ? " --head" : ` -X ${method}`;
  // A shell's own printf starts no program, so it takes an argument of any size.
  const isPiped = typeof body === "string" && body.length > MAX_ARGUMENT_LENGTH;
  const lines = [
    isPiped && `printf %s ${quote(body)} |`,
    `curl${verb} ${quote(address(path).href.replace(/(?<=\?.*)[[\]{}]/g, encodeURIComponent))}`,
    ...headers.map(([name, value]) => `-H ${quote(`${name}: ${value}`)}`),
    needsKey && `-H ${quote(`${headerName("authentication")}: `)}"$AUTHN_TOKEN"`,
    authorizes && `-H ${quote(`${headerName("authorization")}: `)}"$AUTHZ_TOKEN"`,
    body instanceof File && `--data-binary ${quote(`@${body.name}`)}`,
    typeof body === "string" && (isPiped ? "--data-binary @-" : `--data-raw ${quote(body)}`),
  ];
  return lines.filter(Boolean).join(" \\\n  ");
}
