import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

const folders: string[] = [];
process.on("exit", () => {
  for (const folder of folders) rmSync(folder, { recursive: true, force: true });
});

/** A temporary folder that holds these files until the test's process ends. Gives the path of a name in it. */
export function folderWith(files: Record<string, string | Buffer> = {}): (name?: string) => string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "merzdb-files-")));
  folders.push(folder);
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), contents);
  }
  return (name = "") => join(folder, name);
}
