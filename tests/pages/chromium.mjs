import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";

// scripts/install-javascript-tools installs it.
const { chromium } = createRequire(new URL("../../target/javascript/", import.meta.url))("playwright-core");

/** The Chromium on PATH. */
export const launch = () => chromium.launch({
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
});
