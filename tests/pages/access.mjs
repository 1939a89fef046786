import assert from "node:assert/strict";

import { API_KEY, CLOSED, CUT, IDLE, inBrowser, press, shows, WORKING } from "./support.mjs";

inBrowser("the API key is asked for until it is right, and lasts only for the tab", async page => {
  await page.goto(WORKING);
  await shows(page, "dialog[open]", "This server needs an API key.");
  await press(page, "Cancel");
  await press(page, "Enter it");
  await page.keyboard.type("wrong\n");
  await shows(page, "dialog[open]", "did not accept this API key");
  await page.getByLabel("Authentication key").fill(API_KEY);
  await page.keyboard.press("Enter");
  await page.locator("#start:enabled").waitFor();
  await page.reload();
  await press(page, "Run");
  await shows(page, "#output", "hello, world");
  assert.doesNotMatch(await page.evaluate(() => JSON.stringify(localStorage) + document.cookie), /same/);
}, { hasKey: false, expectsError: /status of 401/ });

inBrowser("the policy refuses inline code, markup from text, and other origins", async page => {
  await page.goto(`${CLOSED}status`);
  const outcomes = await page.evaluate(async other => [
    await Promise.resolve().then(() => (document.body.innerHTML = "<b>")).catch(error => error.name),
    await fetch(other).catch(error => error.name),
    await new Promise(resolve => {
      document.addEventListener("securitypolicyviolation", ({ effectiveDirective: broken }) => /style/.test(broken) && resolve(broken));
      document.body.setAttribute("style", "color: red");
    }),
  ], `${WORKING}healthz`);
  assert.deepEqual(outcomes, ["TypeError", "TypeError", "style-src-attr"]);
}, { expectsError: /Content Security Policy|Trusted/ });

inBrowser("the playground says why nothing can run", async page => {
  await page.goto(CLOSED);
  assert.equal(await page.title(), "API · Gavel");
  await page.getByRole("link", { name: "Playground" }).click();
  await shows(page, "#notice", "in maintenance, and runs nothing. Back at <b>noon</b>.");
  assert.ok(await page.isDisabled("#start"));

  await page.goto(CUT);
  await shows(page, "#notice", "cannot reach its queue in Redis");
  await page.goto(IDLE);
  await shows(page, "#notice", "No worker is running");

  // This state is that server's real status with one fact changed.
  const status = await (await fetch(`${IDLE}pages/status.json`)).json();
  await page.route("**/status.json", route => route.fulfill({ json: { ...status, workers: [{ slots: 1, busy: 0, warm: true }] } }));
  await page.reload();
  await shows(page, "#notice", "gavel languages install");
});
