import { closeSync, existsSync, fsyncSync, openSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { temporaryPathOf } from "../persistence/disk/files.ts";

export function readNodesFile(path: string): string {
  return existsSync(path) ? readFileSync(path, "latin1") : "";
}

/** It blocks, since nothing may be answered until it is done. A crash leaves the old file or the new. */
export function writeNodesFile(path: string, text: string): void {
  const temporary = temporaryPathOf(path);
  writeFileSync(temporary, text, { encoding: "latin1", flush: true });
  renameSync(temporary, path);
  // Windows cannot sync a folder.
  if (process.platform === "win32") return;
  const folder = openSync(dirname(path), "r");
  try {
    fsyncSync(folder);
  } finally {
    closeSync(folder);
  }
}
