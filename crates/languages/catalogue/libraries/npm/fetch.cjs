// Installs packages into the working folder's `node_modules`, and runs none of their code.
"use strict";

const fs = require("fs");
const path = require("path");
const { spawnSync } = require("child_process");

const [scratch, ...packages] = process.argv.slice(2);
/** @type {Record<string, string>} */
const dependencies = {};
for (const [name, version] of packages.map((it) => it.split("="))) {
  dependencies[name] = version || "latest";
}
fs.writeFileSync("package.json", JSON.stringify({ private: true, dependencies }));

const options = [
  "--ignore-scripts",
  // npm would run the scripts of a dependency that comes from a git repository, whatever it is told.
  "--git=/bin/false",
  "--global=false",
  "--no-audit",
  "--no-fund",
  "--no-update-notifier",
  `--prefix=${process.cwd()}`,
  `--cache=${path.join(scratch, "cache")}`,
];
const npm = spawnSync("npm", ["install", ...options], { stdio: "inherit" });
if (npm.error) console.log("error: this Node.js has no npm");
if (npm.status !== 0) process.exit(1);

// Runs can read this folder, and a lock file has each package's address, which may hold a password.
for (const lock of ["package-lock.json", "node_modules/.package-lock.json"]) {
  if (fs.existsSync(lock)) fs.unlinkSync(lock);
}

const versions = Object.keys(dependencies).map((name) => {
  const { version } = JSON.parse(fs.readFileSync(path.join("node_modules", name, "package.json"), "utf8"));
  return `${name} ${version}\n`;
});
fs.writeFileSync(path.join(scratch, "versions"), versions.join(""));
