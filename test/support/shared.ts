import { join } from "node:path";

/** A path in the folder of outside test data, which the SHARED_DIR environment variable names. */
export function sharedPath(...parts: string[]): string {
  const folder = process.env.SHARED_DIR;
  if (!folder) throw new Error(`Set SHARED_DIR to the folder that holds ${join(...parts)}`);
  return join(folder, ...parts);
}
