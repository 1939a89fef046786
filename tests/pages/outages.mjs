// A network that fails, a server that hangs, and an API key that has gone bad.

import assert from "node:assert/strict";

import { API_KEY, callApi, hang, inBrowser, openCases, openPlayground, press, shows, WORKING } from "./support.mjs";

const stored = async () => (await callApi("submissions?per_page=1", undefined, "GET")).meta.total_count;

inBrowser("a network cut only delays the result, and nothing is judged twice", async page => {
  await openCases(page, "cat", [["1", "1"]]);
  const before = await stored();
  const isCut = { sending: true, following: true };
  // The server takes the submission, and its reply is lost.
  await page.route("**/submissions", route => (isCut.sending ? route.fetch().then(() => route.abort()) : route.continue()));
  await page.route("**/events?*", route => (isCut.following ? route.abort() : route.continue()));
  await press(page, "Judge");
  await shows(page, "#tests-state", "Reconnecting");

  const failed = page.waitForEvent("requestfailed", request => request.url().includes("/events"));
  isCut.sending = false;
  await failed;
  isCut.following = false;
  await shows(page, "#tests-state", "Accepted");
  assert.equal(await stored(), before + 1);
}, { expectsError: /ERR_FAILED/ });

inBrowser("the playground says when the server hangs, and goes on when it answers", async page => {
  await page.clock.install();
  await openCases(page, "cat", [["1", "1"]]);
  await hang(page, "**/submissions", () => press(page, "Judge"), "#tests-state");
  await shows(page, "#tests-state", "Accepted");
});

inBrowser("a run goes ahead once its API key is corrected", async page => {
  await openPlayground(page);
  await page.evaluate(key => sessionStorage.setItem(key, "revoked"), `gavel:${new URL(WORKING).pathname}:authentication`);
  await press(page, "Run");
  await shows(page, "dialog[open]", "did not accept this API key");
  await page.getByLabel("Authentication key").fill(API_KEY);
  await page.keyboard.press("Enter");
  await shows(page, "#run-state", "Finished");
}, { expectsError: /status of 401|WebSocket connection/ });

inBrowser("a run whose first message came too late is tried again", async page => {
  let sockets = 0;
  await page.routeWebSocket(/connect/, socket => (sockets++ === 0 ? socket.onMessage(() => socket.close({ code: 4001 })) : socket.connectToServer()));
  await openPlayground(page);
  await press(page, "Run");
  await shows(page, "#run-state", "Finished");
  assert.ok(sockets > 1);
});
