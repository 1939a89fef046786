// The masthead: the current page, the theme, and the way to the API keys.

import { find } from "./dom.js";
import { lasting } from "./storage.js";
import { askForKeys } from "./keys.js";

const toggle = find("button", "theme");
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function isDark() {
  const chosen = lasting.get("theme");
  return chosen ? chosen === "dark" : systemIsDark.matches;
}

function showTheme() {
  document.documentElement.dataset.theme = isDark() ? "dark" : "light";
  toggle.ariaPressed = String(isDark());
}

toggle.addEventListener("click", () => {
  const wantsDark = !isDark();
  // Choosing what the system has goes back to following it.
  lasting.set("theme", wantsDark === systemIsDark.matches ? "" : wantsDark ? "dark" : "light");
  showTheme();
});
systemIsDark.addEventListener("change", showTheme);
showTheme();

const current = document.querySelector(`.masthead nav a[href="${document.body.dataset.page}"]`);
current?.setAttribute("aria-current", "page");
find("button", "show-keys").addEventListener("click", () => askForKeys());
