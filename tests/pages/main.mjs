// Runs the files of tests that its arguments name. They are all in one process, so that they share a browser.

import { describe, test } from "node:test";

import { browser } from "./support.mjs";

for (const name of process.argv.slice(2)) describe(name, () => import(`./${name}.mjs`));
test("the browser closes", () => browser.close());
