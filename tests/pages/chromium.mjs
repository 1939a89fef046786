import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";

// scripts/install-javascript-tools installs it.
const { chromium } = createRequire(new URL("../../target/javascript/", import.meta.url))("playwright-core");

/** This list replaces Playwright's own, so it repeats those of its entries that matter here. */
const DISABLED_FEATURES = [
  // Each new window would load these pages of the browser's own, which doubles the cost of a test.
  "WebUIOmniboxPopup", "WebUIOmniboxAimPopup",
  "AimEnabled", "AvoidCorsURLLoaderRestartOnRedirect", "AvoidUnnecessaryBeforeUnloadCheckSync",
  "BlockOriginHeaderModificationOnRedirect", "DestroyProfileOnBrowserClose", "DialMediaRouteProvider", "GlobalMediaControls",
  "HttpsUpgrades", "LensOverlay", "MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints", "PaintHolding",
  "ThirdPartyStoragePartitioning", "Translate",
];

/** The Chromium on PATH. */
export const launch = () => chromium.launch({
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  args: [
    "--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update",
    `--disable-features=${DISABLED_FEATURES}`,
  ],
});
