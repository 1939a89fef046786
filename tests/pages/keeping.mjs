// No action may lose work unasked.

import assert from "node:assert/strict";

import {
  API_KEY, caseTexts, holds, inBrowser, linkTo, openCases, openPlayground, PHONE, press, ready, shows, showTab, WORKING,
} from "./support.mjs";

const source = page => page.inputValue("#source");

async function reload(page) {
  await page.reload();
  await ready(page);
}

inBrowser("editing a link's cases leaves one's own alone, and is kept too", async page => {
  await openPlayground(page);
  await showTab(page, "Tests");
  await page.getByRole("textbox", { name: "Input", exact: true }).fill("mine");

  await openCases(page, "cat", [["theirs", "1"]]);
  await page.getByRole("textbox", { name: "Expected output" }).fill("2");
  await reload(page);
  assert.deepEqual([await source(page), ...await caseTexts(page)], ["cat", "theirs", "2"]);
  await page.getByRole("link", { name: "Back to my drafts" }).click();
  await holds(page, "#cases textarea", "mine");
  assert.deepEqual(await caseTexts(page), ["mine", "hello, world"]);
});

inBrowser("a keystroke in a linked program saves a copy, which stays until it is deleted", async page => {
  await openPlayground(page);
  await page.fill("#source", "my draft");
  await openPlayground(page, linkTo({ language: "python", source: "theirs" }));
  await page.press("#source", "x");
  await shows(page, "#origin", "your copy of a link");

  await openPlayground(page);
  assert.equal(await source(page), "my draft");
  await press(page, "Saved copies");
  await page.getByRole("link", { name: "xtheirs" }).click();
  await holds(page, "#source", "xtheirs");

  const copy = page.url();
  page.on("dialog", question => question.accept());
  await press(page, "Saved copies");
  await press(page, "Delete xtheirs");
  await holds(page, "#source", "my draft");
  await page.goto(copy);
  await shows(page, "#notice", "not saved in this browser");
});

inBrowser("a keystroke in an older tab leaves the newer draft alone", async older => {
  await openPlayground(older);
  await older.fill("#source", "first");
  const newer = await older.context().newPage();
  await openPlayground(newer);
  await holds(newer, "#source", "first");
  await newer.fill("#source", "an hour's work");
  await older.waitForFunction(() => Object.values(localStorage).includes("an hour's work"));

  await older.press("#source", "!");
  await shows(older, "#origin", "Another tab had changed the draft");
  for (const [page, text] of [[newer, "an hour's work"], [older, "first!"]]) {
    await reload(page);
    assert.equal(await source(page), text);
  }
});

inBrowser("Reset, and removing a case, can be undone with no keyboard", async page => {
  await openPlayground(page);
  await page.fill("#source", "my draft");
  await page.tap("#reset");
  assert.match(await source(page), /hello, world/);
  await reload(page);
  await page.tap("#undo-reset");
  assert.equal(await source(page), "my draft");
  assert.ok(await page.isHidden("#undo-reset"));

  await showTab(page, "Tests");
  await press(page, "Remove case 1");
  assert.deepEqual(await caseTexts(page), []);
  await press(page, "Undo remove");
  assert.deepEqual(await caseTexts(page), ["", "hello, world"]);
}, PHONE);

inBrowser("code that is typed before the API key is kept", async page => {
  await page.goto(WORKING);
  await press(page, "Cancel");
  await page.fill("#source", "print('early')");
  await press(page, "Enter it");
  await page.getByLabel("Authentication key").fill(API_KEY);
  await page.keyboard.press("Enter");
  await ready(page);
  assert.equal(await source(page), "print('early')");
  await reload(page);
  assert.equal(await source(page), "print('early')");
}, { hasKey: false });

inBrowser("prepared input outlasts a reload, and a link's leaves it alone", async page => {
  await openPlayground(page);
  await page.click("#prepared summary");
  await page.fill("#stdin", "1 2\n3");
  await page.goto(linkTo({ language: "bash", source: "cat", stdin: "theirs" }));
  await holds(page, "#stdin", "theirs");
  await page.fill("#stdin", "changed");
  await openPlayground(page);
  assert.equal(await page.inputValue("#prepared[open] #stdin"), "1 2\n3");
});

inBrowser("Ctrl+Z does not bring in another language's code", async page => {
  await openPlayground(page);
  const starter = await source(page);
  await page.selectOption("#language", "bash");
  await page.fill("#source", "echo mine");
  await press(page, "Reset");
  await page.selectOption("#language", "python");
  for (const key of ["Control+z", "Control+z", "Control+Shift+z"]) {
    await page.press("#source", key);
    assert.equal(await source(page), starter, key);
  }
  await page.keyboard.type("x");
  await page.keyboard.press("Control+z");
  assert.equal(await source(page), starter);
});

inBrowser("a full storage is told, and leaving the page is questioned", async page => {
  await openPlayground(page);
  // Chromium can crash when it is closed with the real question on the screen.
  const isQuestioned = () => page.evaluate(() => !dispatchEvent(new Event("beforeunload", { cancelable: true })));
  assert.ok(!await isQuestioned());
  await page.evaluate(() => {
    for (let size = 1 << 22, key = 0; size > 0;) {
      try {
        localStorage.setItem(key++, "x".repeat(size));
      } catch {
        size >>= 1;
      }
    }
  });
  await page.fill("#source", "a draft with no room");
  await shows(page, "#origin", "this is not saved");
  assert.ok(await isQuestioned());
});
