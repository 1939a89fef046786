import assert from "node:assert/strict";

import { focused, inBrowser, openPlayground, PHONE, press, shows, WORKING } from "./support.mjs";

inBrowser("the editor indents, undoes, numbers lines, and lets the keyboard go", async page => {
  const { keyboard } = page;
  const text = () => page.inputValue("#source");
  await openPlayground(page);
  await page.focus("#reset");
  await keyboard.press("Tab");
  assert.equal(await focused(page), "source");
  await keyboard.press("Tab");
  assert.equal(await focused(page), "run-tab", "Tab passes through an editor that is not in use");
  await keyboard.press("ArrowRight");
  await page.getByRole("tabpanel", { name: "Tests" }).waitFor();

  await page.fill("#source", "");
  await keyboard.type("if (a) {\nb\n}");
  assert.equal(await text(), "if (a) {\n    b\n}");
  assert.equal(await page.textContent("#line-numbers"), "1\n2\n3");
  assert.equal(await page.textContent("#coloured"), await text());
  for (const [key, expected] of [
    ["Control+a", "if (a) {\n    b\n}"],
    ["Tab", "    if (a) {\n        b\n    }"],
    ["Shift+Tab", "if (a) {\n    b\n}"],
    ["Control+z", "    if (a) {\n        b\n    }"],
  ]) {
    await keyboard.press(key);
    assert.equal(await text(), expected, key);
  }
  await keyboard.press("Escape");
  await keyboard.press("Tab");
  assert.equal(await focused(page), "tests-tab");

  await page.evaluate(() => navigator.clipboard.writeText("line\n".repeat(5000)));
  await page.click("#source");
  for (const key of ["Control+a", "Control+v", "Control+a", "Tab"]) await keyboard.press(key);
  assert.ok(await text() === "    line\n".repeat(5000));

  await press(page, "Reset");
  assert.match(await text(), /hello, world/);
});

inBrowser("the pages fit a phone, name their controls, and keep a chosen theme", async page => {
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  await openPlayground(page);
  const dark = await background();
  await press(page, "Dark theme");
  const light = await background();
  assert.notEqual(light, dark);

  for (const [path, selector, text] of [["playground", "#file", "script.py"], ["status/", "#updated", "Updated"], ["docs/", "h3", "/languages"]]) {
    await page.goto(WORKING + path);
    await shows(page, selector, text);
    assert.equal(await background(), light);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 340, path);
    assert.doesNotMatch(await page.locator("body").ariaSnapshot(), /- (button|textbox|searchbox|combobox|link|img)(:| \[|$)/m);
  }
}, { ...PHONE, colorScheme: "dark" });
