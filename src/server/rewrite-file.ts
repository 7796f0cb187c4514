import { randomUUID } from "node:crypto";
import { chmodSync, existsSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";

const PRIVATE_MODE = 0o600;

/** A crash leaves the old file or the new one. A link stays a link, and permissions stay. Characters are bytes. */
export function rewriteFile(givenPath: string, contentsFor: (realPath: string, exists: boolean) => string): void {
  const exists = existsSync(givenPath);
  const path = exists ? realpathSync(givenPath) : givenPath;
  const contents = contentsFor(path, exists);
  const temporaryPath = `${path}.${randomUUID()}.tmp`;
  try {
    writeFileSync(temporaryPath, contents, { encoding: "latin1", mode: PRIVATE_MODE, flag: "wx", flush: true });
    if (exists) chmodSync(temporaryPath, statSync(path).mode);
    renameSync(temporaryPath, path);
  } finally {
    rmSync(temporaryPath, { force: true });
  }
}
