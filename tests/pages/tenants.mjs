import assert from "node:assert/strict";

import { API_KEY, callApi, CUT, eventually, inBrowser, OPERATOR, press, shows, WORKING } from "./support.mjs";

async function addTenant(name, settings) {
  await callApi(`tenants/${name}`, settings, "PUT");
  const keyFor = async role => (await callApi(`tenants/${name}/keys`, { role })).key;
  return { submit: await keyFor("submit"), manage: await keyFor("manage") };
}

/** Enters the keys in the dialog that is open. */
async function enter(page, authentication, authorization = "") {
  await page.getByLabel("Authentication key").fill(authentication);
  await page.getByLabel("Authorization key").fill(authorization);
  await press(page, "Save");
}

inBrowser("a tenant sees its own work and usage, and the operator sees every tenant's", async page => {
  const north = await addTenant("north", { max_unfinished: 7, cpu_seconds_per_day: 5000, retention_days: 3 });
  const south = await addTenant("south", {});
  const run = (key, attributes) => callApi("submissions?wait=true", { language: "bash", ...attributes }, "POST", key);
  const own = await run(north.submit, { source_code: "echo 1", expected_output: "2" });
  await run(south.submit, { source_code: "exit 1" });

  // The operator goes first, so that both tenants' runs have been counted before either looks.
  await page.goto(`${WORKING}status`);
  await enter(page, API_KEY, OPERATOR);
  await shows(page, "#scope", "all tenants");
  await shows(page, "#verdicts", "Wrong answer");
  await shows(page, "#verdicts", "Runtime error");
  await shows(page, "#tenants tr", /^north0 of 7[\d.]+ s of 5,000 s1 submission, \d+ KBNo limit3 days$/);
  await shows(page, "#tenants tr", /^south0[\d.]+ s1 submission/);

  await press(page, "API keys");
  await enter(page, north.manage);
  await shows(page, "#recent tbody", new RegExp(`^${own.token.slice(0, 8)}Wrong answer`));
  await shows(page, "#scope", "The work of north");
  await shows(page, "#verdicts", /^Wrong answer1100%$/);
  await shows(page, "#account", /CPU time today[\d.]+ s of 5,000 s/);
  // Midnight may pass at any time, so the run is looked for among all days.
  await shows(page, "#days td:nth-child(2)", /^1$/);
  await shows(page, "#stored", /^1 stored$/);
  await page.locator("main", { hasNotText: "south" }).waitFor();

  await press(page, "API keys");
  await enter(page, north.submit);
  await shows(page, "#account", /^UnfinishedAt most 7CPU time todayAt most 5,000 s/);
  await shows(page, "#recent", "a key that manages the tenant");
  await page.locator("#days").waitFor({ state: "hidden" });
  // A refresh that is under way when the keys change may ask for what the new ones cannot have.
}, { hasKey: false, expectsError: /status of 403/ });

inBrowser("with no AUTHN_TOKEN, the operator needs only its own key, and turns the pages of many tenants", async page => {
  for (let number = 10; number < 36; number++) await callApi(`tenants/zone${number}`, {}, "PUT");
  await callApi("tenants/zone10/keys", {});
  await eventually("the key to close the other server", async () => (await fetch(`${CUT}languages`)).status === 401);
  await page.goto(`${CUT}status`);
  await enter(page, "", OPERATOR);
  await shows(page, "#tenants tbody", /^default/);
  assert.doesNotMatch(await page.textContent("#tenants"), /zone35/);
  await press(page, "Next");
  await shows(page, "#tenants tbody tr:last-child", /^zone35/);
}, { hasKey: false });
