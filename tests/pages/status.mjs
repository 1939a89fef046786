import assert from "node:assert/strict";

import { callApi, CLOSED, inBrowser, OPERATOR, press, shows, WORKING } from "./support.mjs";

inBrowser("the status page counts runs that are not kept, and lists submissions for an operator", async page => {
  const asked = [];
  page.on("request", request => asked.push(request.url()));
  const spin = { language: "bash", source_code: "while :; do :; done", cpu_time_limit: 0.05, cpu_extra_time: 0 };
  await callApi("submissions?wait=true", { ...spin, store: false });
  const { token } = await callApi("submissions?wait=true", { language: "bash", source_code: "echo listed" });

  await page.goto(`${WORKING}status`);
  await shows(page, "#health", "Ready");
  await shows(page, "#workers", /Worker 1.*of 2/);
  await shows(page, "#recent", "need the authorization token");
  assert.deepEqual(asked.filter(url => /submissions|statistics/.test(url)), []);

  await press(page, "Enter it");
  await page.keyboard.type(`${OPERATOR}\n`);
  await shows(page, "#workers", /:\d+Ready/);
  await shows(page, "#verdicts li", /^Time limit exceeded1\D*\d+%$/);
  await page.locator("#throughput rect.warn").waitFor();
  await shows(page, "#recent tbody tr:first-child", `${token.slice(0, 8)}AcceptedBash`);
  await page.getByRole("link", { name: token.slice(0, 8) }).click();
  await shows(page, "#output", "listed");

  await page.goto(`${CLOSED}status`);
  await shows(page, "#health", "In maintenance");
  await shows(page, "#workers", "until a gavel-worker starts");
  await shows(page, "#recent", "set AUTHZ_TOKEN");
});
