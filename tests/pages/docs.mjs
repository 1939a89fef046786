import assert from "node:assert/strict";

import { inBrowser, MARKUP, shows, WORKING } from "./support.mjs";

inBrowser("the docs show every route, and send requests", async page => {
  const { paths } = await (await fetch(`${WORKING}openapi.json`)).json();
  const routes = Object.values(paths).flatMap(Object.values);
  await page.goto(`${WORKING}docs`);
  await shows(page, "h3", "/submissions");

  async function open(method, path) {
    const id = paths[path][method].operationId;
    await page.locator(`#contents a[href="#${id}"]`).click();
    return page.locator(`[id="${id}"]`);
  }
  const answers = (card, text) => card.getByLabel("Reply", { exact: true }).filter({ hasText: text }).waitFor();

  const create = await open("post", "/submissions");
  await create.locator(".fields dt", { hasText: "source_code" }).first().waitFor();
  await create.getByRole("textbox", { name: "wait", exact: true }).fill("true");
  await create.getByRole("textbox", { name: "Body" }).fill(JSON.stringify({ language: "bash", source_code: `echo '${MARKUP}'` }));
  await create.getByRole("button", { name: "Send" }).click();
  await answers(create, `"stdout": "${MARKUP}\\n"`);

  const events = await open("get", "/submissions/{token}/events");
  await events.getByRole("button", { name: "Send" }).click();
  await answers(events, "event: result");

  const mcp = await open("post", "/mcp");
  await mcp.getByRole("button", { name: "Send" }).click();
  await answers(mcp, '"result"');

  const live = await open("get", "/api/v2/connect");
  await live.getByRole("button", { name: "Connect" }).click();
  await answers(live, /hello, world.*"type":"exit"/s);

  await page.evaluate(() => document.querySelectorAll(".operation").forEach(card => (card.open = true)));
  await page.locator("form.trial").nth(routes.length - 1).waitFor();
  await page.evaluate(() => document.querySelectorAll("details").forEach(folded => (folded.open = true)));
  assert.equal(await page.locator("main :is(img, script, b)").count(), 0);

  await page.getByRole("searchbox").fill("post cancel");
  assert.deepEqual(await page.locator(".operation:visible h3").allTextContents(), ["/submissions/{token}/cancel"]);
});
