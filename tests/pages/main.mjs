// All in one process, so that they share a browser.

import { test } from "node:test";

import "./running.mjs";
import "./editing.mjs";
import "./judging.mjs";
import "./access.mjs";
import "./status.mjs";
import "./docs.mjs";
import { browser } from "./support.mjs";

test("the browser closes", () => browser.close());
