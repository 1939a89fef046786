// The docs page: every route of the server's OpenAPI description, by group.

import { causeOf, send } from "../shared/api.js";
import { element, fill, find, notify } from "../shared/dom.js";
import { counted } from "../shared/format.js";
import { blocks } from "./markdown.js";
import { readGroups, wordsOf } from "./openapi.js";
import { methodLabel, operationCard } from "./operation.js";

const filter = find("input", "filter");

/** @param {ReturnType<typeof readGroups>[number]} group */
function build({ name, description, operations }) {
  const routes = operations.map(operation => ({
    words: `${name} ${wordsOf(operation)}`.toLowerCase(),
    card: operationCard(operation),
    link: element("a", { href: `#${operation.operationId}`, title: operation.summary }, methodLabel(operation), operation.path),
  }));
  return {
    routes,
    section: element("section", {},
      element("h2", {}, name), element("div", { class: "prose" }, ...blocks(description)), ...routes.map(it => it.card)),
    entry: element("div", {}, element("p", {}, name), ...routes.map(it => it.link)),
  };
}

/** @param {ReturnType<typeof build>[]} groups */
function applyFilter(groups) {
  const wanted = filter.value.toLowerCase().split(/\s+/);
  let matches = 0;
  for (const { routes, section, entry } of groups) {
    for (const { words, card, link } of routes) {
      card.hidden = link.hidden = !wanted.every(word => words.includes(word));
      matches += Number(!card.hidden);
    }
    section.hidden = entry.hidden = routes.every(route => route.card.hidden);
  }
  fill(find("p", "matches"), filter.value && `${counted(matches, "route")} found`);
}

function openNamedRoute() {
  const card = document.getElementById(location.hash.slice(1));
  if (!(card instanceof HTMLDetailsElement)) return;
  card.open = true;
  card.scrollIntoView();
}

try {
  const response = await send("openapi.json");
  if (!response.ok) throw new Error(`The server answered ${response.status} for openapi.json.`);
  /** @type {import("./openapi.js").Description} */
  const description = await response.json();
  const groups = readGroups(description).map(build);
  fill(find("div", "introduction"), ...blocks(description.info.description));
  fill(find("div", "groups"), ...groups.map(group => group.section));
  fill(find("nav", "contents"), ...groups.map(group => group.entry));
  filter.addEventListener("input", () => applyFilter(groups));
  addEventListener("hashchange", openNamedRoute);
  openNamedRoute();
} catch (error) {
  notify(causeOf(error));
}
