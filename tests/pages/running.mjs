import assert from "node:assert/strict";
import { exec } from "node:child_process";
import { promisify } from "node:util";

import { copied, inBrowser, MARKUP, openPlayground, press, run, shows, TOKEN } from "./support.mjs";

inBrowser("a starter runs, a compiler complains, and markup stays text", async page => {
  await openPlayground(page);
  await page.selectOption("#language", "c");
  await press(page, "Run");
  await shows(page, "#run-state", "FinishedExit code 0");
  assert.equal(await page.textContent("#output"), "hello, world\n");

  await run(page, `#error ${MARKUP}`);
  await shows(page, "#run-state", "Compile error");
  await shows(page, "#output", MARKUP);

  await page.selectOption("#language", "bash");
  await run(page, `echo '${MARKUP}'; echo '${MARKUP}' >&2; exit 3`);
  await shows(page, "#run-state", "Runtime errorExit code 3");
  for (const stream of ["stdout", "stderr"]) {
    assert.equal((await page.locator(`#output .${stream}`).allTextContents()).join(""), `${MARKUP}\n`);
  }
  assert.equal(await page.locator("main :is(img, script, b)").count(), 0);
});

inBrowser("a prompt is answered, and the run's link and curl command repeat it", async page => {
  const source = `import sys\nname = input("Name: ")\nprint(f"it's $HOME \`{name}\` \\\\ é!", sys.stdin.read())`;
  const greeting = "it's $HOME `O'Hara` \\ é! rest\n";
  await openPlayground(page);
  await run(page, source);
  await shows(page, "#output", "Name:");
  await page.locator("#line:focus").waitFor();
  await page.keyboard.type("O'Hara\nrest");
  await page.keyboard.press("Control+d");
  await shows(page, "#run-state", "Finished");
  assert.equal(await page.textContent("#output"), `Name: O'Hara\nrest${greeting}`);
  assert.match(await page.textContent("#graphs"), /CPU time[\d.]+ m?s.*Peak memory[\d.]+ MB/);
  assert.ok((await page.locator("#graphs polyline").first().getAttribute("points")).split(" ").length > 3);

  const command = await copied(page, "Copy as curl");
  assert.ok(!command.includes(TOKEN));
  const { stdout } = await promisify(exec)(command, { env: { PATH: process.env.PATH, AUTHN_TOKEN: TOKEN } });
  assert.equal(JSON.parse(stdout).stdout, `Name: ${greeting}`);

  const link = await copied(page, "Copy link");
  await page.fill("#source", "my draft");
  await page.goto("about:blank");
  await openPlayground(page, link);
  await page.locator("#prepared[open]").waitFor();
  assert.equal(await page.inputValue("#source"), source);
  assert.equal(await page.textContent("#run-state"), "", "a link must run nothing");
  await press(page, "Run");
  await shows(page, "#run-state", "Finished");
  assert.equal(await page.textContent("#output"), `Name: ${greeting}`);

  await page.goto(link.slice(0, -9));
  await shows(page, "#notice", "damaged or cut short");
  await openPlayground(page);
  assert.equal(await page.inputValue("#source"), "my draft");
});

inBrowser("only the end of a flood is kept, a run is stopped, and full live runs are explained", async page => {
  await openPlayground(page);
  await run(page, "import time\nprint('line\\n' * 40000 + 'the end')\ntime.sleep(200)");
  await shows(page, "#output", "the end");
  const shown = await page.textContent("#output");
  assert.ok(shown.startsWith("Earlier output is not shown.") && shown.length < 101_000);

  const other = await page.context().newPage();
  await openPlayground(other);
  await run(other, "print(6 * 7)");
  await shows(other, "#run-state", "Live runs are full");
  await press(other, "Run without typing");
  await shows(other, "#run-state", "Accepted");
  assert.equal(await other.textContent("#output"), "42\n");

  await press(page, "Stop");
  await shows(page, "#run-state", "Stopped");
  await run(other, "print(7 * 8)");
  await shows(other, "#run-state", "Finished");
});
