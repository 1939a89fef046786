// One browser for all tests. tests/interfaces/pages.rs starts the servers.

import assert from "node:assert/strict";
import { test } from "node:test";

import { launch } from "./chromium.mjs";
import { startProxy } from "./proxy.mjs";

const PATIENCE = 120_000;
export const TOKEN = "sésame?>";
export const OPERATOR = "the-operator";
export const MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script><b>&amp;</b>";
export const CLOSED = `${process.env.CLOSED_SERVER}/`;
const proxy = await startProxy(process.env.WORKING_SERVER);
export const WORKING = proxy.url;
export const browser = await launch();

/**
 * A test with a browser profile of its own. Any error on the console fails it, a breach of the
 * content security policy included, unless `expectsError` matches it.
 */
export function inBrowser(name, body, { expectsError, hasToken = true, ...options } = {}) {
  test(name, async () => {
    const context = await browser.newContext({ permissions: ["clipboard-read", "clipboard-write"], ...options });
    context.setDefaultTimeout(PATIENCE);
    const faults = [];
    context.on("console", message => message.type() === "error" && faults.push(message.text()));
    context.on("weberror", fault => faults.push(fault.error().stack));
    context.on("request", request => [WORKING, CLOSED].some(it => request.url().startsWith(it)) || faults.push(request.url()));
    if (hasToken) {
      const stored = [`gavel:${new URL(WORKING).pathname}:authentication`, TOKEN];
      await context.addInitScript(pair => location.protocol === "http:" && sessionStorage.setItem(...pair), stored);
    }
    try {
      await body(await context.newPage());
    } finally {
      await context.close();
      assert.deepEqual(faults.filter(fault => !expectsError?.test(fault)), []);
    }
    assert.deepEqual(proxy.urls.filter(url => /same|operator/.test(url)), [], "a token was in an address");
  });
}

/** Waits until an element has the text. */
export const shows = (page, selector, text) => page.locator(selector).filter({ hasText: text }).first().waitFor();

export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

export async function openPlayground(page, url = WORKING) {
  await page.goto(url);
  await page.locator("#start:enabled").waitFor();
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
  for (const deadline = Date.now() + PATIENCE; Date.now() < deadline;) {
    const text = await page.evaluate(() => navigator.clipboard.readText());
    if (text) return text;
  }
  assert.fail("nothing was copied");
}

export async function callApi(path, body) {
  const headers = { "X-Key": Buffer.from(TOKEN).toString("latin1") };
  return (await fetch(WORKING + path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}
