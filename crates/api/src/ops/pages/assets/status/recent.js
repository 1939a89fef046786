// The newest submissions, which only the holder of the authorization key may list.

import { read } from "../shared/api.js";
import { badge, button, element, fill, find, table } from "../shared/dom.js";
import { count, usage, verdictBadge } from "../shared/format.js";
import { apiKey, askForKeys } from "../shared/keys.js";
import { empty, update } from "./parts.js";

/**
 * @typedef {{ token: string, language: { name: string }, verdict: string | null,
 *   status: { description: string }, time: string | null, memory: number | null, created_at: string }} Listed
 */

const LIST = "submissions?per_page=15&fields=token,language,verdict,status,time,memory,created_at";
const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @param {import("../shared/api.js").Status} status */
export async function showRecent({ authorized, can_authorize }) {
  const [place, stored] = [find("div", "recent"), find("span", "stored")];
  if (!authorized) {
    fill(stored);
    return update(place, can_authorize ? invitation() : empty("To list submissions here, set AUTHZ_TOKEN on the server."));
  }
  /** @type {{ submissions: Listed[], meta: { total_count: number } }} */
  const { submissions, meta } = await read(LIST);
  const rows = submissions.map(it => [
    element("a", { href: `playground#submission=${it.token}` }, it.token.slice(0, 8)),
    it.verdict ? verdictBadge(it.verdict) : badge(it.status.description, "busy"),
    it.language.name,
    usage(it),
    WHEN.format(new Date(it.created_at)),
  ]);
  fill(stored, `${count(meta.total_count)} stored`);
  const headings = ["Submission", "Verdict", "Language", "Time and memory", "Created"];
  update(place, rows.length > 0 ? table(headings, rows) : empty("No submission is stored."));
}

const invitation = () => empty(
  apiKey("authorization") ? "The server did not accept this authorization key." : "These need the authorization key, or a key that manages the tenant.",
  button("Enter it", () => askForKeys("", "authorization"), { class: "small" }));
