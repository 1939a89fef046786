import { address } from "./api.js";
import { toUrlSafe } from "./base64.js";
import { admission } from "./keys.js";

/**
 * A browser cannot set a handshake's headers, so the API key goes as a subprotocol.
 * @param {string} path
 */
export function openSocket(path) {
  const url = address(path);
  url.protocol = url.protocol.replace("http", "ws");
  const secret = toUrlSafe(new TextEncoder().encode(admission()));
  return new WebSocket(url, secret ? ["gavel", `gavel.token.${secret}`] : ["gavel"]);
}
