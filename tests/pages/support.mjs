// One browser for all tests. tests/interfaces/pages.rs starts the servers.
//
// No test may depend on speed. Where order matters, a test holds a request, or runs a program that
// cannot end by itself.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { text as readAll } from "node:stream/consumers";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { deflateSync } from "node:zlib";

import { launch } from "./chromium.mjs";
import { startProxy } from "./proxy.mjs";

const PATIENCE = 300_000;
export const API_KEY = "sésame?>";
export const OPERATOR = "the-operator";
export const MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script><b>&amp;</b>";
/** Servers that are in maintenance, have no worker, and cannot reach Redis. */
export const [CLOSED, IDLE, CUT] = ["CLOSED", "IDLE", "CUT"].map(name => `${process.env[`${name}_SERVER`]}/`);
export const PHONE = { viewport: { width: 340, height: 640 }, isMobile: true, hasTouch: true };
const proxy = await startProxy(process.env.WORKING_SERVER);
export const WORKING = proxy.url;
export const browser = await launch();

/**
 * A test with a browser profile of its own. Any error on the console fails it, a breach of the
 * content security policy included, unless `expectsError` matches it.
 */
export function inBrowser(name, body, { expectsError, hasKey = true, ...options } = {}) {
  test(name, async () => {
    const context = await browser.newContext({ permissions: ["clipboard-read", "clipboard-write"], ...options });
    context.setDefaultTimeout(PATIENCE);
    const faults = [];
    context.on("console", message => message.type() === "error" && faults.push(message.text()));
    context.on("weberror", fault => faults.push(fault.error().stack));
    context.on("request", request => [WORKING, CLOSED, IDLE, CUT, "data:"].some(it => request.url().startsWith(it)) || faults.push(request.url()));
    if (hasKey) {
      const stored = [`gavel:${new URL(WORKING).pathname}:authentication`, API_KEY];
      const enter = ([name, key]) => location.protocol === "http:" && (sessionStorage[name] ??= key);
      await context.addInitScript(enter, stored);
    }
    try {
      await body(await context.newPage());
    } finally {
      await context.close();
      assert.deepEqual(faults.filter(fault => !expectsError?.test(fault)), []);
    }
    assert.deepEqual(proxy.urls.filter(url => /same|operator/.test(url)), [], "an API key was in an address");
  });
}

/** Waits until an element has the text. */
export const shows = (page, selector, text) => page.locator(selector).filter({ hasText: text }).first().waitFor();

export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

export const showTab = (page, name) => page.getByRole("tab", { name }).click();

export const holds = (page, selector, text) =>
  page.waitForFunction(([field, wanted]) => document.querySelector(field)?.value === wanted, [selector, text]);

export const ready = page => page.locator("main:not([inert]) #start:enabled").waitFor();

/** Loads the page anew, even where only the fragment differs. */
export async function openPlayground(page, url = WORKING) {
  if (page.url() !== "about:blank") await page.goto("about:blank");
  await page.goto(url);
  await ready(page);
}

export const linkTo = shared => `${WORKING}playground#with=${deflateSync(JSON.stringify(shared)).toString("base64url")}`;

/** Opens a Bash program in the tests, with a case for each pair of input and expected output. */
export const openCases = (page, source, pairs) =>
  openPlayground(page, linkTo({ language: "bash", source, cases: pairs.map(([stdin, expected_output]) => ({ stdin, expected_output })) }));

export const caseTexts = page => page.locator("#cases textarea").evaluateAll(fields => fields.map(field => field.value));

export const verdicts = page => page.locator("#cases .badge").allTextContents();

export const focused = page => page.evaluate(() => document.activeElement.id);

/** Whether the middle of an element is on the screen, with nothing over it. */
export const isInView = (page, selector) => page.evaluate(wanted => {
  const shown = document.querySelector(wanted);
  const { x, y, width, height } = shown.getClientRects()[0];
  return shown.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}, selector);

/** Holds the requests that match until `release` is called. `arrived` settles with the first. */
export async function hold(page, pattern) {
  let arrive, release;
  const arrived = new Promise(resolve => (arrive = resolve));
  const released = new Promise(resolve => (release = resolve));
  await page.route(pattern, async route => {
    arrive();
    await released;
    await route.continue();
  });
  return { arrived, release };
}

/** Makes the server seem to hang on what `ask` requests, until `selector` says so. The page's clock must be installed. */
export async function hang(page, pattern, ask, selector) {
  const { arrived, release } = await hold(page, pattern);
  await ask();
  await arrived;
  await page.clock.fastForward(10_000);
  await shows(page, selector, "not answering");
  release();
}

/** Tries until `attempt` gives something. */
export async function eventually(what, attempt) {
  for (const deadline = Date.now() + PATIENCE; Date.now() < deadline; await setTimeout(50)) {
    const found = await attempt();
    if (found) return found;
  }
  assert.fail(`gave up waiting for ${what}`);
}

export async function run(page, source) {
  await page.fill("#source", source);
  await page.keyboard.press("Control+Enter");
}

/** What a button puts on the clipboard. */
export async function copied(page, name) {
  await page.bringToFront();
  await page.evaluate(() => navigator.clipboard.writeText(""));
  await press(page, name);
  return eventually("something to be copied", () => page.evaluate(() => navigator.clipboard.readText()));
}

/** Pastes the page's curl command into a shell, and gives the reply. */
export async function replyToCurl(page) {
  const command = await copied(page, "Copy as curl");
  assert.ok(!command.includes(API_KEY));
  const shell = spawn("sh", { env: { PATH: process.env.PATH, AUTHN_TOKEN: API_KEY }, stdio: ["pipe", "pipe", "ignore"] });
  shell.stdin.end(command);
  return JSON.parse(await readAll(shell.stdout));
}

export async function callApi(path, body, method = "POST", key = API_KEY) {
  const headers = { "X-Key": Buffer.from(key).toString("latin1"), "X-Auth-User": OPERATOR };
  const reply = await fetch(WORKING + path, { method, headers, body: JSON.stringify(body) });
  assert.ok(reply.ok, await reply.clone().text());
  return reply.json();
}

export async function openSubmission(page, attributes) {
  const { token } = await callApi("submissions", attributes);
  await openPlayground(page, `${WORKING}#submission=${token}`);
}
