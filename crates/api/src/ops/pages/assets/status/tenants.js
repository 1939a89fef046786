// What the caller's tenant may use and has used. The operator sees that of every tenant.

import { read } from "../shared/api.js";
import { element, fill, find, table } from "../shared/dom.js";
import { count, counted, size } from "../shared/format.js";
import { gauge, update } from "./parts.js";

/** @typedef {import("../shared/api.js").Tenant} Tenant */

const PER_PAGE = 25;
const [earlier, later] = [find("button", "earlier-tenants"), find("button", "later-tenants")];
let page = 1;

/** @param {number} time */
const seconds = time => `${count(time)} s`;

/**
 * @param {number | undefined} used
 * @param {number | null} most
 * @param {(amount: number) => string} format
 */
function allowance(used, most, format) {
  if (used === undefined) return most === null ? "No limit" : `At most ${format(most)}`;
  if (most === null) return format(used);
  return element("span", {}, `${format(used)} of ${format(most)}`, gauge(used < most ? used / most : 1, used < most ? "info" : "bad"));
}

/**
 * A figure that the caller may not know is left out.
 * @param {Tenant} tenant
 */
const figuresOf = ({ usage, max_unfinished, cpu_seconds_per_day, requests_per_minute, retention_days }) => Object.entries({
  Unfinished: allowance(usage?.unfinished, max_unfinished, count),
  "Runs today": usage && count(usage.days[0].submissions),
  "CPU time today": allowance(usage?.days[0].cpu_seconds, cpu_seconds_per_day, seconds),
  Stored: usage && `${counted(usage.stored_submissions, "submission")}, ${size(usage.stored_bytes / 1024)}`,
  "Requests a minute": allowance(undefined, requests_per_minute, count),
  "Kept for": retention_days === null ? "The server's default" : counted(retention_days, "day"),
}).filter(([, figure]) => figure);

/** @param {import("../shared/api.js").Status} status */
export async function showTenants({ tenant, operator }) {
  showAccount(tenant);
  /** @type {{ tenants: Tenant[], meta: { total_count: number, total_pages: number } } | undefined} */
  const listed = operator ? await read(`tenants?per_page=${PER_PAGE}&page=${page}`) : undefined;
  const isOfAll = listed !== undefined && listed.meta.total_count > 1;
  fill(find("span", "scope"), isOfAll ? "The work of all tenants" : tenant.name !== "default" && `The work of ${tenant.name}`);
  find("section", "tenants-card").hidden = !isOfAll;
  if (!isOfAll) return void fill(find("div", "tenants"));

  const { total_count, total_pages } = listed.meta;
  fill(find("span", "tenant-count"), counted(total_count, "tenant"));
  [earlier.disabled, later.disabled] = [page <= 1, page >= total_pages];
  earlier.hidden = later.hidden = earlier.disabled && later.disabled;
  const rows = listed.tenants.map(it => [it.name, ...figuresOf(it).map(([, figure]) => figure)]);
  update(find("div", "tenants"), table(["Name", ...figuresOf(tenant).map(([title]) => title)], rows));
}

/** @param {Tenant} tenant */
function showAccount(tenant) {
  const { name, usage, max_unfinished, cpu_seconds_per_day, requests_per_minute } = tenant;
  // Most servers have only the default tenant and set it no limits, which is not worth a card.
  const isLimited = (max_unfinished ?? cpu_seconds_per_day ?? requests_per_minute) !== null;
  find("section", "account-card").hidden = name === "default" && !usage && !isLimited;
  fill(find("h2", "account-title"), `${usage ? "Usage" : "Limits"} of the tenant ${name}`);
  update(find("div", "account"), element("dl", { class: "body allowances" },
    ...figuresOf(tenant).map(([title, figure]) => element("div", {}, element("dt", {}, title), element("dd", {}, figure)))));

  const days = (usage?.days ?? []).map(day => [day.date, count(day.submissions), seconds(day.cpu_seconds), size(day.stored_bytes / 1024)]);
  find("div", "days").hidden = days.length === 0;
  update(find("div", "days"), table(["Day (UTC)", "Runs", "CPU time", "Stored"], days));
}

/** @param {() => void} listener */
export function whenPageTurns(listener) {
  for (const [control, step] of /** @type {const} */ ([[earlier, -1], [later, 1]])) {
    control.addEventListener("click", () => {
      page = Math.max(1, page + step);
      listener();
    });
  }
}
