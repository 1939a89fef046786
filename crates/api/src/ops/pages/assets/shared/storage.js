// What the browser remembers. It may refuse to, or be full, and the pages work all the same.

/** Servers behind different prefixes of one host keep apart. */
const PREFIX = `gavel:${new URL("../..", import.meta.url).pathname}:`;

/** @param {"localStorage" | "sessionStorage"} area */
function storage(area) {
  /** @type {Map<string, string>} */
  const ofThisPage = new Map();
  return {
    /** @param {string} key */
    get(key) {
      try {
        return ofThisPage.get(key) ?? window[area].getItem(PREFIX + key);
      } catch {
        return null;
      }
    },
    /**
     * @param {string} key
     * @param {string} value
     */
    set(key, value) {
      ofThisPage.set(key, value);
      try {
        window[area].setItem(PREFIX + key, value);
      } catch {
        // It lasts as long as the page, then.
      }
    },
  };
}

export const lasting = storage("localStorage");
export const ofThisTab = storage("sessionStorage");
