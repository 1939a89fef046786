// The scripts of docs/live.md, run in a page of the server that they connect to.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { browser } from "./support.mjs";

const MANUAL = readFileSync(new URL("../../docs/live.md", import.meta.url), "utf8");
const blocks = kind => Array.from(MANUAL.matchAll(new RegExp(`^\`{3}${kind}\n(.*?)^\`{3}$`, "gms")), found => found[1]);
const [CONVERSATION, WITH_A_KEY] = blocks("js");
const [REFUSED, NO_INIT, COMPLETED] = [1006, 4001, 4999];

/** Runs a script until its socket closes, and gives the close code, the subprotocol and what was logged. */
async function run(script, server) {
  const page = await browser.newPage();
  await page.goto(`${server}/docs`, { timeout: 0 });
  const ending = await page.evaluate(`new Promise(resolve => {
    const logged = [];
    const console = { log: line => logged.push(line) };
    class WebSocket extends globalThis.WebSocket {
      constructor(...given) {
        super(...given);
        this.addEventListener("close", ({ code }) => resolve({ code, protocol: this.protocol, logged }));
      }
    }
    ${script.replace("localhost:2358", new URL(server).host)}
  })`);
  await page.close();
  return ending;
}

/** Leaves out what depends on the host: Python's version, and how the output is divided among messages. */
function steady(lines) {
  const messages = [];
  for (const message of lines.map(line => JSON.parse(line))) {
    const last = messages.at(-1);
    if (message.stream && message.stream === last?.stream) last.data += message.data;
    else messages.push({ ...message, version: typeof message.version });
  }
  return messages;
}

test("the first script logs the messages that are shown", async () => {
  let ending;
  // On a busy machine the browser can miss the second in which it must send `init`.
  for (let tries = 0; tries < 50 && (ending?.code ?? NO_INIT) === NO_INIT; tries++) {
    ending = await run(CONVERSATION, process.env.WORKING_SERVER);
  }
  assert.equal(ending.code, COMPLETED);
  assert.deepEqual(steady(ending.logged), steady(blocks("json")[0].trim().split("\n")));
});

test("the second script is let in by its key", async () => {
  const server = process.env.LOCKED_SERVER;
  assert.deepEqual(await run(WITH_A_KEY, server), { code: NO_INIT, protocol: "gavel", logged: [] });
  assert.equal((await run(WITH_A_KEY.replace("secret", "wrong"), server)).code, REFUSED);
});
