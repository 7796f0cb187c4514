import { randomUUID } from "node:crypto";
import {
  chmodSync,
  closeSync,
  existsSync,
  fsyncSync,
  openSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { canSync, ignoreIfFoldersCannotSync, OPEN_FLAGS, retryWhileBlockedSync } from "./platform.ts";

const PRIVATE_MODE = 0o600;

/**
 * Replaces a small file, and returns once that would survive a power cut. A crash leaves the old file or the new one.
 * A link stays a link, and permissions stay. Characters are bytes.
 * A file's only writer passes a fixed `tag`, so that the temporary files of crashes do not pile up.
 */
export function replaceFileSync(givenPath: string, contents: string, tag: string = randomUUID()): void {
  const exists = existsSync(givenPath);
  const path = exists ? realpathSync(givenPath) : givenPath;
  const temporaryPath = `${path}.${tag}.tmp`;
  try {
    retryWhileBlockedSync(() => writeDurably(temporaryPath, contents));
    if (exists) chmodSync(temporaryPath, statSync(path).mode);
    retryWhileBlockedSync(() => renameSync(temporaryPath, path));
  } finally {
    rmSync(temporaryPath, { force: true });
  }
  try {
    if (canSync) syncFolder(dirname(path));
  } catch (error) {
    ignoreIfFoldersCannotSync(error);
  }
}

function writeDurably(path: string, contents: string): void {
  const file = openSync(path, OPEN_FLAGS.create, PRIVATE_MODE);
  try {
    writeFileSync(file, contents, "latin1");
    if (canSync) fsyncSync(file);
  } finally {
    closeSync(file);
  }
}

function syncFolder(path: string): void {
  const folder = openSync(path, "r");
  try {
    fsyncSync(folder);
  } finally {
    closeSync(folder);
  }
}
