// Installs the development tools when they are missing or older than the lockfile.
import { execSync } from "node:child_process";
import { statSync } from "node:fs";

const modifiedMs = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (modifiedMs("node_modules/.package-lock.json") < modifiedMs("package-lock.json")) {
  execSync("npm ci --include=dev --ignore-scripts", { stdio: "inherit" });
}
