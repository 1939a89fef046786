import assert from "node:assert/strict";

import {
  copied, hold, inBrowser, isInView, linkTo, MARKUP, openCases, openPlayground, openSubmission, PHONE, press, run, shows, showTab, verdicts,
} from "./support.mjs";

async function enterCases(page, cases) {
  await showTab(page, "Tests");
  await press(page, "Remove case 1");
  for (const [input, expected] of cases) {
    await press(page, "Add a case");
    await page.getByRole("textbox", { name: "Input", exact: true }).last().fill(input);
    await page.getByRole("textbox", { name: "Expected output" }).last().fill(expected);
  }
}

inBrowser("cases are judged, the difference is marked, and the link shows it all again", async page => {
  const source = `read n; [[ $n == crash ]] && { printf '\\xff%s' '${MARKUP}' >&2; exit 1; }; echo top; echo "sum: $((n * 2))!"`;
  await openPlayground(page);
  await page.selectOption("#language", "bash");
  await enterCases(page, [["2", "top \nsum: 4!"], ["21", `${MARKUP}\ntop\nsum: 43!`], ["crash", ""]]);
  await run(page, source);
  await shows(page, "#tests-state", "1 of 3 cases passed");

  const link = await copied(page, "Copy link");
  assert.match(link, /#submission=[\da-f-]+$/);
  const other = await page.context().newPage();
  await other.goto(link);
  await shows(other, "#tests-state", "Wrong answer1 of 3 cases passed");
  assert.equal(await other.inputValue("#source"), source);
  for (const each of [page, other]) {
    assert.deepEqual(await verdicts(each), ["Accepted", "Wrong answer", "Runtime error"]);
    assert.deepEqual(await each.locator(".diff del").allTextContents(), [MARKUP, "sum: 43!"]);
    assert.deepEqual(await each.locator(".diff ins").allTextContents(), ["sum: 42!"]);
    assert.deepEqual(await each.locator(".diff mark").allTextContents(), ["3", "2"]);
    await shows(each, "#cases .block", `\ufffd${MARKUP}`);
    assert.equal(await each.locator("main :is(img, script, b)").count(), 0);
  }
  await page.reload();
  await shows(page, "#tests-state", "1 of 3 cases passed");
});

inBrowser("a verdict shows while later cases run, a run in the console leaves them be, and Stop cancels them", async page => {
  await openCases(page, "read n; sleep ${n:-0}; echo up", [["0", "up"], ["infinity", "up"]]);
  await press(page, "Judge");
  await shows(page, "#tests-state", "1 of 2 done");

  await showTab(page, "Console");
  await press(page, "Run");
  await press(page, "End input");
  await shows(page, "#run-state", "Finished");
  await showTab(page, "Tests");
  assert.equal(await page.textContent("#tests-state"), "Judging1 of 2 done");
  assert.deepEqual(await verdicts(page), ["Accepted"]);
  await press(page, "Stop");
  await shows(page, "#tests-state", /^Cancelled$/);
});

inBrowser("a verdict goes when the code, the language or the cases change", async page => {
  await openCases(page, "cat", [["1", "1"], ["2", "2"]]);
  async function isOutdated() {
    await shows(page, "#tests-state", "Out of date");
    assert.deepEqual(await verdicts(page), []);
  }
  for (const change of [
    () => page.fill("#source", "cat # changed"),
    () => page.getByRole("textbox", { name: "Expected output" }).first().fill("1 "),
    () => press(page, "Add a case"),
    () => press(page, "Remove case 3"),
    () => page.selectOption("#language", "python"),
  ]) {
    await press(page, "Judge");
    await shows(page, "#tests-state", "Accepted");
    await change();
    await isOutdated();
  }

  await page.selectOption("#language", "bash");
  const events = await hold(page, "**/events?*");
  await press(page, "Judge");
  await events.arrived;
  await page.fill("#source", "exit 1");
  events.release();
  await isOutdated();
});

inBrowser("a marked difference is brought into view", async page => {
  const line = middle => `${"a".repeat(1500)}${middle}${"z".repeat(1500)}`;
  await openCases(page, "cat", [...Array(5).fill(["1", "1"]), [line("8"), line("9")]]);
  await press(page, "Judge");
  await shows(page, "#tests-state", "5 of 6 cases passed");
  assert.deepEqual(await page.locator("mark").allTextContents(), ["9", "8"]);
  assert.ok(await isInView(page, "del mark") && await isInView(page, "ins mark"));
}, PHONE);

inBrowser("a double click judges once", async page => {
  await openCases(page, "cat", [["1", "1"]]);
  const sent = [];
  page.on("request", request => request.method() === "POST" && sent.push(request.url()));
  const events = await hold(page, "**/events?*");
  await page.dblclick("#start");
  await page.keyboard.press("Control+Enter");
  events.release();
  await shows(page, "#tests-state", "Accepted");
  // A quick result can arrive between the two clicks.
  await page.dispatchEvent("#start", "click", { detail: 2 });
  assert.match(await page.textContent("#tests-state"), /^Accepted/);
  assert.equal(sent.length, 1);
});

inBrowser("the state line says each thing once", async page => {
  for (const [attributes, words] of [
    [{ source_code: "while :; do :; done", cpu_time_limit: 0.05, cpu_extra_time: 0 }, /^Time limit exceeded$/],
    [{ source_code: "sleep infinity", wall_time_limit: 1 }, /^Time limit exceededBy the wall clock$/],
    [{ source_code: "tail /dev/zero", memory_limit: 20_000 }, /^Memory limit exceeded$/],
    [{ source_code: "yes", max_file_size: 1 }, /^Output limit exceeded$/],
    [{ source_code: "exit 3" }, /^Runtime errorExited with error status 3$/],
  ]) {
    await openSubmission(page, { language: "bash", ...attributes });
    await page.locator("#run-state .badge:is(.warn, .bad)", { hasText: /exceeded|error/ }).waitFor();
    assert.match(await page.textContent("#run-state"), words);
  }
});

inBrowser("10,000 cases are judged, and shown a page at a time", async page => {
  const cases = Array.from({ length: 10_000 }, (_, index) => ({ stdin: String(index + 1), expected_output: "" }));
  // A program that does not build has a result for every case, at the cost of none.
  await openPlayground(page, linkTo({ language: "c", source: "#error", cases }));
  assert.ok(await page.isDisabled("#add-case"));
  await press(page, "Judge");
  await shows(page, "#tests-state", "0 of 10,000 cases passed");
  await page.selectOption("#page", "Cases 9,951 to 10,000");
  assert.deepEqual(await verdicts(page), Array(50).fill("Skipped"));
  assert.equal(await page.getByRole("group", { name: "Case 10000" }).getByLabel("Input").inputValue(), "10000");
  await press(page, "Remove case 10000");
  assert.ok(await page.isEnabled("#add-case"));
});
