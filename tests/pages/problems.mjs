// Functions, stored problems, groups and scores.

import assert from "node:assert/strict";

import {
  callApi, caseTexts, copied, holds, inBrowser, MARKUP, openPlayground, openSubmission, press, replyToCurl, run, shows, showTab, verdicts, WORKING,
} from "./support.mjs";

/** What a case's card shows beneath its fields. */
const findings = (page, number) => page.getByRole("group", { name: `Case ${number}`, exact: true }).locator(".findings > *").allTextContents();

inBrowser("a function's case shows what was returned, with large integers exact", async page => {
  await openPlayground(page);
  await showTab(page, "Tests");
  await page.getByLabel("Function").fill("add");
  await run(page, "def add(a, b):\n    print('called')\n    return [a + b]");
  await shows(page, "#tests-state", "Case 1: the expected value must be JSON");

  await page.getByLabel("Arguments").fill("9007199254740993, 2");
  await page.getByLabel("Expected value").fill("[9007199254740996]");
  await press(page, "Judge");
  await shows(page, "#tests-state", "Wrong answer");
  const found = ["Returned[9007199254740995]", "Outputcalled\n", "at [0]: expected 9007199254740996, found 9007199254740995"];
  assert.deepEqual(await findings(page, 1), found);

  await openPlayground(page, await copied(page, "Copy link"));
  await shows(page, "#tests-state", "Wrong answer");
  assert.deepEqual([await page.inputValue("#function"), ...await caseTexts(page)], ["add", "9007199254740993,2", "[9007199254740996]"]);
  await page.selectOption("#language", "bash");
  await press(page, "Judge");
  await shows(page, "#tests-state", "A function cannot be called in Bash");
});

inBrowser("a class's calls open with their declaration", async page => {
  await openSubmission(page, {
    language: "python",
    source_code: "class Box:\n    def __init__(self, item): self.item = item\n    def get(self): return self.item",
    function: { class: "Box", constructor: [{ name: "item", type: "int[]" }] },
    test_cases: [{ calls: [["Box", [1, 2]], ["get"]], expected: [null, [2, 1]] }],
    checker: { type: "json", unordered: true },
  });
  await shows(page, "#tests-state", "Accepted");
  assert.equal(await page.getByLabel("Calls").inputValue(), '["Box",[1,2]],["get"]');
  assert.equal((await replyToCurl(page)).verdict, "accepted");
});

inBrowser("a problem's link gives its starter code, and judges by groups", async page => {
  await callApi("problems/twice", {
    name: MARKUP,
    cpu_time_limit: 40,
    wall_time_limit: 2000,
    function: { name: "twice", parameters: [{ name: "number", type: "int" }], returns: "int" },
    languages: { python: {} },
    test_cases: [
      { arguments: [2], expected: 4, group: "small", points: 10, hidden: false },
      { arguments: [3], expected: 6, group: "large", points: 15, hidden: false },
      { arguments: [50], expected: 100, group: "large", points: 15 },
      { arguments: [0], expected: 0, group: "edge", points: 5 },
    ],
  }, "PUT");
  await openPlayground(page);
  await page.fill("#source", "my draft");

  await openPlayground(page, `${WORKING}#problem=twice`);
  assert.equal(await page.textContent("#problem"), `${MARKUP}4 cases, 2 hidden · 45 points`);
  await shows(page, "#limits", /40\ss\sCPU, 2000\ss\swall, 125\sMB/);
  assert.match(await page.inputValue("#source"), /def twice\(.*number: int\) -> int/);
  assert.equal(await page.locator("#language option").count(), 1);

  const solution = "def twice(number): return number * number";
  await run(page, solution);
  await shows(page, "#tests-state", "2 of 4 cases passed · score 15 of 45");
  assert.deepEqual(await page.locator("#groups tbody tr").allTextContents(), ["smallAccepted10 of 10", "largeWrong answer0 of 30", "edgeAccepted5 of 5"]);
  assert.deepEqual(await verdicts(page), ["Accepted", "Wrong answer", "Skipped", "Accepted"]);
  assert.deepEqual(await findings(page, 2), ["Arguments3", "Expected value6", "Returned9", "expected 6, found 9"]);
  assert.deepEqual(await findings(page, 4), []);

  await openPlayground(page, await copied(page, "Copy link"));
  await shows(page, "#tests-state", "score 15 of 45");
  assert.equal((await replyToCurl(page)).score, 15);
  await page.goto(`${WORKING}#problem=twice`);
  await shows(page, "#origin", "Your work on this problem");
  await holds(page, "#source", solution);
  await page.getByRole("link", { name: "Back to my drafts" }).click();
  await holds(page, "#source", "my draft");
});

inBrowser("each language has the problem's starter or else its own, and a missing problem is told", async page => {
  const languages = { bash: { starter: "read -r number" }, "*": {} };
  await callApi("problems/echo", { languages, test_cases: [{ stdin: "1", expected_output: "1" }] }, "PUT");
  await openPlayground(page, `${WORKING}#problem=echo&language=bash`);
  assert.equal(await page.inputValue("#source"), "read -r number");
  await page.selectOption("#language", "python");
  await page.waitForFunction(() => document.querySelector("#source").value.includes("hello, world"));

  await page.goto(`${WORKING}#problem=none`);
  await shows(page, "#notice", 'There is no problem "none"');
}, { expectsError: /status of 404/ });
