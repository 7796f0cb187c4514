// Folders with every type that 0.1.0 had, small and large, and what 0.1.0 itself said that they hold.
import { cpSync, readFileSync } from "node:fs";
import { folderWith } from "./files.ts";

const FIXTURES = new URL("../fixtures/0.1.0/every-type/", import.meta.url);

/** `killed` and `stopped` are one server's, in RDB 12. `node` is a killed cluster node's, in RDB 10. */
type Name = "killed" | "stopped" | "node";

/** A temporary copy of the folder, and its contents as `contentsOf` gives them. */
export function releasedFolder(name: Name) {
  const dir = folderWith()();
  cpSync(new URL(name, FIXTURES), dir, { recursive: true });
  const contents = JSON.parse(readFileSync(new URL(name === "node" ? "node.json" : "single.json", FIXTURES), "utf8"));
  return { dir, contents };
}
