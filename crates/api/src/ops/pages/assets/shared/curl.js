// Writes a request as a command for a POSIX shell.

import { address } from "./api.js";
import { headerName, needsToken } from "./tokens.js";

/**
 * @typedef {object} Request
 * @property {string} method
 * @property {string} path With its query.
 * @property {[string, string][]} headers
 * @property {string | File} [body]
 * @property {boolean} [authorizes] Whether it needs the authorization token.
 */

/** @param {string} word */
const quote = word => `'${word.replaceAll("'", `'\\''`)}'`;

/**
 * Where a token belongs, the command names a variable.
 * @param {Request} request
 */
export function asCurl({ method, path, headers, body, authorizes }) {
  const implied = body === undefined ? "GET" : "POST";
  const verb = method === implied ? "" : method === "HEAD" ? " --head" : ` -X ${method}`;
  const lines = [
    `curl${verb} ${quote(address(path).href.replace(/(?<=\?.*)[[\]{}]/g, encodeURIComponent))}`,
    ...headers.map(([name, value]) => `-H ${quote(`${name}: ${value}`)}`),
    needsToken && `-H ${quote(`${headerName("authentication")}: `)}"$AUTHN_TOKEN"`,
    authorizes && `-H ${quote(`${headerName("authorization")}: `)}"$AUTHZ_TOKEN"`,
    body instanceof File && `--data-binary ${quote(`@${body.name}`)}`,
    typeof body === "string" && `--data-raw ${quote(body)}`,
  ];
  return lines.filter(Boolean).join(" \\\n  ");
}
