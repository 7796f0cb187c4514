import { readFileSync } from "node:fs";

/** A file of Linux's /proc. It is empty on other systems, and where Node's or Deno's permissions hide it. */
export function readProc(name: string): string {
  try {
    return readFileSync(`/proc/${name}`, "latin1");
  } catch {
    return "";
  }
}
