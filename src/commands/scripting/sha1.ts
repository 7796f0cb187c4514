/** Loads node:crypto on first use, since that takes several milliseconds. */
export function sha1Hex(text: string): string {
  return process.getBuiltinModule("node:crypto").createHash("sha1").update(text, "latin1").digest("hex");
}
