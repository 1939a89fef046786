import assert from "node:assert/strict";

import { eventually, inBrowser, MARKUP, shows, WORKING } from "./support.mjs";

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
  // A busy browser can miss the one second that the server allows for the first message.
  await eventually("a socket that gets its first message in time", async () => {
    await live.getByRole("button", { name: "Connect" }).click();
    await live.getByRole("status").filter({ hasText: /4001|4999/ }).waitFor();
    return (await live.getByRole("status").textContent()).includes("4999");
  });
  await answers(live, /hello, world.*"type":"exit"/s);

  await page.evaluate(() => document.querySelectorAll(".operation").forEach(card => (card.open = true)));
  await page.locator("form.trial").nth(routes.length - 1).waitFor();
  await page.evaluate(() => document.querySelectorAll("details").forEach(folded => (folded.open = true)));
  assert.equal(await page.locator("main :is(img, script, b)").count(), 0);
});

inBrowser("the filter finds a route by its path, and by what it takes", async page => {
  await page.goto(`${WORKING}docs`);
  await shows(page, "h3", "/submissions");
  async function found(words) {
    await page.getByRole("searchbox").fill(words);
    return page.locator(".operation:visible h3").allTextContents();
  }
  assert.deepEqual(await found("post {token}/cancel"), ["/submissions/{token}/cancel"]);
  const paths = await found("test cases");
  assert.ok(paths.includes("/submissions") && paths.includes("/problems/{id}") && !paths.includes("/healthz"), String(paths));
  assert.deepEqual(await found("xylophone"), []);
});
