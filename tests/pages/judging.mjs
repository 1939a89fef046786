import assert from "node:assert/strict";

import { callApi, copied, inBrowser, MARKUP, openPlayground, press, run, shows, WORKING } from "./support.mjs";

async function enterCases(page, cases) {
  await page.getByRole("tab", { name: "Tests" }).click();
  await press(page, "Remove case 1");
  for (const [input, expected] of cases) {
    await press(page, "Add a case");
    await page.getByRole("textbox", { name: "Input", exact: true }).last().fill(input);
    await page.getByRole("textbox", { name: "Expected output" }).last().fill(expected);
  }
}

const verdicts = page => page.locator("#cases .badge").allTextContents();

inBrowser("cases are judged, the difference is marked, and the link shows it all again", async page => {
  const source = `read n; [[ $n == crash ]] && { printf '\\xff%s' '${MARKUP}' >&2; exit 1; }; echo top; echo "sum: $((n * 2))!"`;
  await openPlayground(page);
  await page.selectOption("#language", "bash");
  await enterCases(page, [["2", "top \nsum: 4!"], ["21", `${MARKUP}\ntop\nsum: 43!`], ["crash", ""]]);
  await run(page, source);
  await shows(page, "#tests-state", "1 of 3 cases passed");

  const link = await copied(page, "Copy link");
  assert.equal(new URL(link).hash, await page.evaluate(() => location.hash));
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
  await other.fill("#source", "echo changed");
  assert.equal(await other.evaluate(() => location.hash), "");
});

inBrowser("a verdict shows while later cases run, and Stop cancels them", async page => {
  await openPlayground(page);
  await page.selectOption("#language", "bash");
  await enterCases(page, [["0", "up"], ["200", "up"]]);
  await run(page, "read n; sleep $n; echo up");
  await shows(page, "#tests-state", "1 of 2 done");
  assert.deepEqual(await verdicts(page), ["Accepted"]);
  await press(page, "Stop");
  await shows(page, "#tests-state", "Cancelled");
});

inBrowser("any submission has a link, and one that is gone says so", async page => {
  const { token } = await callApi("submissions", { language_id: 48, source_code: 'int main() { puts("from afar"); }', stdin: "x" });
  await page.goto(`${WORKING}#submission=${token}`);
  await shows(page, "#run-state", "Accepted");
  await shows(page, "#output .stdout", "from afar");
  assert.deepEqual([await page.inputValue("#language"), await page.inputValue("#stdin")], ["c", "x"]);

  await page.goto(`${WORKING}#submission=${crypto.randomUUID()}`);
  await shows(page, "#notice", "does not exist");
  await page.goto(`${WORKING}#submission=../about`);
  await shows(page, "#notice", "damaged");
}, { expectsError: /status of 404/ });
