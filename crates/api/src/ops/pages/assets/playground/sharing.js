// Copies the shown tab as a link, or as a command.

import { copy } from "../shared/copy.js";
import { asCurl } from "../shared/curl.js";
import { cases, functionText } from "./cases.js";
import * as drafts from "./drafts.js";
import { linkTo, linkToSubmission } from "./link.js";
import { attributes, requestBody } from "./request.js";
import { input, shownToken } from "./session.js";
import { shownTab } from "./tabs.js";
import { canWait } from "./workspace.js";

/** @param {import("./workspace.js").Program} program */
export async function copyLink({ language, source }) {
  const token = shownToken();
  if (token) return copy(linkToSubmission(token).href, "Copied a link to this submission and its result.");
  const given = shownTab() === "tests"
    ? { cases: cases(), function: functionText().text, problem: drafts.current("problem") }
    : { stdin: input(), images: drafts.current("images") !== "" };
  const link = await linkTo({ language: language.slug, source, ...given, attributes: attributes(), limits: drafts.parsed(drafts.current("limits")) });
  return copy(link.href, "Copied a link that holds this program and its input.");
}

/** @param {import("./workspace.js").Program} program */
export async function copyCurl(program) {
  const command = asCurl({
    method: "POST",
    path: canWait() ? "submissions?wait=true" : "submissions",
    headers: [["Content-Type", "application/json"]],
    body: requestBody(program, shownTab(), input()),
  });
  const withheld = drafts.current("withheld");
  return copy(command, withheld ? `Copied the curl command, without: ${withheld}.` : "Copied the curl command.");
}
