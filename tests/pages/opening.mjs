// Submissions that were made elsewhere.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

import {
  caseTexts, inBrowser, linkTo, openPlayground, openSubmission, press, replyToCurl, shows, verdicts, WORKING,
} from "./support.mjs";

inBrowser("any submission has a link, and one that is gone says so", async page => {
  await openSubmission(page, { language_id: 48, source_code: 'int main() { puts("from afar"); }', stdin: "x" });
  await shows(page, "#run-state", "Accepted");
  await shows(page, "#output .stdout", "from afar");
  assert.deepEqual([await page.inputValue("#language"), await page.inputValue("#stdin")], ["c", "x"]);

  await page.goto(`${WORKING}#submission=${crypto.randomUUID()}`);
  await shows(page, "#notice", "does not exist");
  await page.goto(`${WORKING}#submission=../about`);
  await shows(page, "#notice", "damaged");
}, { expectsError: /status of 404/ });

inBrowser("an opened submission shows its expected output, and its curl command keeps that", async page => {
  await openSubmission(page, { language: "bash", source_code: "echo $(cat) $1", command_line_arguments: "b", stdin: "a", expected_output: "a c" });
  await shows(page, "#tests-state", "Wrong answer");
  assert.deepEqual(await caseTexts(page), ["a", "a c"]);
  assert.deepEqual(await page.locator("mark").allTextContents(), ["c", "b"]);
  const { verdict, stdout } = await replyToCurl(page);
  assert.deepEqual([verdict, stdout], ["wrong_answer", "a b\n"]);
});

inBrowser("its cases and its checker come along too, but never a hidden case", async page => {
  const replies = [];
  page.on("response", reply => reply.url().includes("pages/submissions") && replies.push(reply.text()));
  await openSubmission(page, {
    language: "bash",
    source_code: "cat",
    checker: { type: "tokens", absolute_tolerance: 0.5 },
    test_cases: [
      { name: "near", stdin: "1.1", expected_output: "1", points: 5 },
      { stdin: "a secret", expected_output: "a secret", hidden: true },
      { stdin: "noise", expected_output: "" },
    ],
  });
  await shows(page, "#tests-state", "2 of 3 cases passed · score 6 of 7");
  assert.deepEqual(await verdicts(page), ["Accepted", "Accepted", "Wrong answer"]);
  assert.deepEqual(await caseTexts(page), ["1.1", "1", "noise", ""]);
  await shows(page, "#origin", "Left out here and in what you copy: hidden cases.");
  assert.doesNotMatch(await replies[0], /secret/);

  const { test_results } = await replyToCurl(page);
  assert.deepEqual(test_results.map(it => [it.name, it.verdict, it.points]), [["near", "accepted", 5], [null, "wrong_answer", 0]]);
});

inBrowser("a multi-file submission opens, and runs again", async page => {
  const pack = "import sys, zipfile\nwith zipfile.ZipFile(sys.stdout.buffer, 'w') as packed: packed.writestr('run', 'echo several')";
  const additional_files = execFileSync("python3", ["-c", pack]).toString("base64");
  await openSubmission(page, { language_id: 89, additional_files });
  await shows(page, "#output", "several");
  assert.doesNotMatch(await page.textContent("#notice"), /not installed/);
  assert.equal(await page.textContent("#language option:checked"), "Multi-file program");
  await page.getByRole("link", { name: "files.zip" }).waitFor();
  assert.equal((await replyToCurl(page)).stdout, "several\n");
});

inBrowser("a link cannot add a callback, and its program goes along if its language is missing", async page => {
  const attributes = { callback_url: `${WORKING}healthz`, command_line_arguments: "given" };
  await page.goto(linkTo({ language: "cobol", source: "echo $1", attributes }));
  await shows(page, "#notice", "cobol, which is not installed here");
  await page.selectOption("#language", "bash");
  const sent = page.waitForRequest("**/submissions");
  await press(page, "Run");
  await shows(page, "#output", "given");
  assert.equal((await sent).postDataJSON().callback_url, undefined);

  await openPlayground(page);
  await page.selectOption("#language", "bash");
  assert.match(await page.inputValue("#source"), /hello, world/);
});
