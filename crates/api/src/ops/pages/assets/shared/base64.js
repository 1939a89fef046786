/** @param {Uint8Array} bytes */
export const toBase64 = bytes => btoa(Array.from(bytes, byte => String.fromCharCode(byte)).join(""));

/** @param {Uint8Array} bytes */
export const toUrlSafe = bytes =>
  toBase64(bytes).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

/**
 * Reads either alphabet.
 * @param {string} encoded
 */
export const fromBase64 = encoded =>
  Uint8Array.from(atob(encoded.replaceAll("-", "+").replaceAll("_", "/")), it => it.charCodeAt(0));

/** @param {string | null | undefined} encoded */
export const decodeText = encoded => new TextDecoder("utf-8", { ignoreBOM: true }).decode(fromBase64(encoded ?? ""));

/** @param {string | null | undefined} encoded */
export const isText = encoded => toBase64(new TextEncoder().encode(decodeText(encoded))) === toBase64(fromBase64(encoded ?? ""));
