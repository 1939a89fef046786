import { button, element, fill, find } from "./dom.js";

const TOAST_TIME = 3000;

/**
 * A page served over plain HTTP has no clipboard, and shows the text to be copied by hand.
 * @param {string} text
 * @param {string} confirmation
 */
export async function copy(text, confirmation) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    return offer(text);
  }
  const toast = element("p", {}, confirmation);
  fill(find("div", "toast"), toast);
  setTimeout(() => toast.remove(), TOAST_TIME);
}

/** @param {string} text */
function offer(text) {
  const field = element("textarea", { readonly: true, rows: 8 }, text);
  /** @type {HTMLDialogElement} */
  const dialog = element("dialog", { "aria-label": "Copy" },
    element("label", { class: "field" }, "Copy this", field),
    element("footer", {}, button("Done", () => dialog.close(), { class: "primary" })));
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  field.select();
}
