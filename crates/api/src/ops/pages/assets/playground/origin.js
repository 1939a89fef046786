// Says whose work is shown and whether it is safe, and lists the saved copies.

import { button, element, fill, find, hint, say } from "../shared/dom.js";
import { lasting } from "../shared/storage.js";
import * as drafts from "./drafts.js";
import { download } from "./images.js";
import { attributes } from "./request.js";

const LIST = new Intl.ListFormat("en");
const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const dialog = find("dialog", "copies");
const opener = find("button", "show-copies");

function whose() {
  switch (drafts.currentPlace().kind) {
    case "own": return "";
    case "link": return "This came in a link. An edit saves a copy.";
    case "problem": return "Your work on this problem is saved apart.";
    case "copy": return drafts.current("cause") === "tab"
      ? "Another tab had changed the draft, so this is saved as a copy."
      : "This is your copy of a link.";
  }
}

export function showOrigin() {
  const { additional_files, ...others } = attributes();
  const [withheld, place] = [drafts.current("withheld"), whose()];
  const settings = Object.entries(others).map(([name, value]) => `${name} ${JSON.stringify(value)}`);
  say(find("p", "origin"),
    !lasting.isWhole() && element("strong", {}, "The browser's storage is full or off, so this is not saved."),
    place && element("span", {}, place),
    settings.length > 0 && element("span", {}, `It runs with ${LIST.format(settings)}.`),
    typeof additional_files === "string" && element("span", {}, "Its files are in ", download("files.zip", additional_files), "."),
    withheld && element("strong", {}, `Left out here and in what you copy: ${withheld}.`),
    place && element("a", { href: "#" }, "Back to my drafts"));
  opener.hidden = drafts.copies().length === 0;
}

function listCopies() {
  fill(find("ul", "copy-list"), ...drafts.copies().map(({ id, saved, language, source }) => {
    const title = source.trim().split("\n", 1)[0].slice(0, 80) || "No program";
    return element("li", {},
      element("a", { href: `#copy=${id}` }, title),
      hint(`${language} · ${WHEN.format(saved || 0)}`),
      button("Delete", () => confirm("Delete this copy for good?") && remove(id), { class: "quiet small", "aria-label": `Delete ${title}` }));
  }));
}

/** @param {string} id */
function remove(id) {
  drafts.deleteCopy(id);
  if (location.hash === `#copy=${id}`) location.replace("#");
  listCopies();
  showOrigin();
}

opener.addEventListener("click", () => {
  listCopies();
  dialog.showModal();
});
dialog.addEventListener("click", ({ target }) => target instanceof HTMLAnchorElement && dialog.close());
find("button", "close-copies").addEventListener("click", () => dialog.close());
drafts.whenChanged(showOrigin);
