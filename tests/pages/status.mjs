import assert from "node:assert/strict";

import { callApi, CLOSED, CUT, hang, IDLE, inBrowser, openPlayground, OPERATOR, press, run, shows, WORKING } from "./support.mjs";

async function openAsOperator(page) {
  await page.goto(`${WORKING}status`);
  await press(page, "Enter it");
  await page.keyboard.type(`${OPERATOR}\n`);
}

/** Saves the wait for the page's own next look. */
const refresh = page => page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));

// This comes first, while nothing else has run on the server.
inBrowser("an idle console holds no slot, and Stop is no runtime error", async page => {
  await openPlayground(page);
  await page.selectOption("#language", "bash");
  await run(page, "echo waiting; read line");
  await shows(page, "#output", "waiting");
  const status = await page.context().newPage();
  await status.goto(`${WORKING}status`);
  await shows(status, "#figures", "Busy slots0 of 4on 2 workers, beside 1 live run");

  await press(page, "Stop");
  await shows(page, "#run-state", "Stopped");
  await shows(status, "#figures", "beside 0 live runs");
  // Workers write their counts now and then. The next test looks again.
  await run(page, "true");
  await shows(status, "#verdicts", "Accepted");
  assert.doesNotMatch(await status.textContent("#verdicts"), /Runtime error/);
});

inBrowser("two workers are listed, runs that are not kept count, and an operator sees submissions", async page => {
  const asked = [];
  page.on("request", request => asked.push(request.url()));
  const spin = { language: "bash", source_code: "while :; do :; done", cpu_time_limit: 0.05, cpu_extra_time: 0 };
  await callApi("submissions?wait=true", { ...spin, store: false });
  const { token } = await callApi("submissions?wait=true", { language: "bash", source_code: "echo listed" });
  const held = await callApi("submissions", { language: "bash", source_code: "sleep infinity" });

  await page.goto(`${WORKING}status`);
  await shows(page, "#health", "Ready");
  await shows(page, "#workers", /Worker 1Ready\d of 2.*Worker 2Ready\d of 2/);
  await shows(page, "#figures", "Busy slots1 of 4");
  await shows(page, "#recent", "need the authorization key");
  assert.deepEqual(asked.filter(url => /submissions|statistics/.test(url)), []);
  await callApi(`submissions/${held.token}/cancel`);

  await openAsOperator(page);
  await shows(page, "#workers", /:\d+Ready.*:\d+Ready/);
  await shows(page, "#verdicts li", /^Time limit exceeded1\D*\d+%$/);
  assert.doesNotMatch(await page.textContent("#verdicts"), /Runtime error/);
  await page.locator("#throughput rect.warn").waitFor();
  await shows(page, "#recent tbody tr", `${token.slice(0, 8)}AcceptedBash`);
  await page.getByRole("link", { name: token.slice(0, 8) }).click();
  await shows(page, "#output", "listed");
});

inBrowser("the list goes on while a link has the focus, and the link keeps it", async page => {
  const submit = async () => (await callApi("submissions", { language: "bash", source_code: "true" })).token.slice(0, 8);
  const first = await submit();
  await openAsOperator(page);
  await page.getByRole("link", { name: first }).focus();
  const second = await submit();
  await refresh(page);
  await shows(page, "#recent tbody tr:first-child", second);
  assert.equal(await page.textContent("a:focus"), first);
});

inBrowser("a server that hangs is no longer called ready", async page => {
  await page.clock.install();
  await page.goto(`${WORKING}status`);
  await shows(page, "#health", "Ready");
  await hang(page, "**/status.json", () => refresh(page), "#health");
  await shows(page, "#health", "Ready");
});

inBrowser("the status page says that no worker is running", async page => {
  await page.goto(`${IDLE}status`);
  await shows(page, "#health", "No worker is running");
  await shows(page, "#figures", "0 of 0on 0 workers");
  await shows(page, "#workers", "until a gavel-worker starts");
  await shows(page, "#recent", "set AUTHZ_TOKEN");
});

inBrowser("the status page says that Redis is down, and still shows what the database knows", async page => {
  await page.goto(`${CUT}status`);
  await shows(page, "#health", "The queue is unreachable");
  await shows(page, "#workers", /Worker 1Ready.*Worker 2Ready/);
});

inBrowser("the status page tells of maintenance", async page => {
  await page.goto(`${CLOSED}status`);
  await shows(page, "#health", "In maintenance");
  await shows(page, "#notice", "Back at <b>noon</b>.");
});
