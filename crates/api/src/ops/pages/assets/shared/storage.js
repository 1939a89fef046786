// What the browser remembers. It may refuse to, or be full, and the pages work all the same.

/** Servers behind different prefixes of one host keep apart. */
const PREFIX = `gavel:${new URL("../..", import.meta.url).pathname}:`;

/** @param {"localStorage" | "sessionStorage"} area */
function storage(area) {
  /** @type {Map<string, string>} What the browser would not take lasts as long as the page. */
  const refused = new Map();
  /** @param {string} start */
  function keys(start) {
    try {
      const stored = Object.keys(window[area]).filter(key => key.startsWith(PREFIX + start));
      return stored.map(key => key.slice(PREFIX.length));
    } catch {
      return [];
    }
  }
  return {
    keys,
    isWhole: () => refused.size === 0,
    /** @param {string} key */
    get(key) {
      try {
        return refused.get(key) ?? window[area].getItem(PREFIX + key);
      } catch {
        return null;
      }
    },
    /**
     * @param {string} key
     * @param {string} value
     */
    set(key, value) {
      try {
        window[area].setItem(PREFIX + key, value);
        refused.delete(key);
      } catch {
        refused.set(key, value);
      }
    },
    /** @param {string} start Of the keys to remove. */
    removeAll(start) {
      for (const key of keys(start)) window[area].removeItem(PREFIX + key);
      for (const key of refused.keys()) if (key.startsWith(start)) refused.delete(key);
    },
  };
}

export const lasting = storage("localStorage");
export const ofThisTab = storage("sessionStorage");
