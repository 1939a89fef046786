import { createRequire } from "node:module";

// scripts/lint installs these.
const require = createRequire(new URL("../target/javascript/", import.meta.url));
const { configs } = require("@eslint/js");
const globals = require("globals");

export default [
  configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error", "no-eval": "error" } },
  { files: ["crates/**"], languageOptions: { globals: globals.browser } },
  { files: ["**/*.cjs"], languageOptions: { sourceType: "commonjs", globals: globals.node } },
  // A test also has functions that run in the browser.
  { files: ["tests/**", "scripts/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
