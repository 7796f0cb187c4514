import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { describeError } from "../client/failure.ts";
import { mayHoldPassword } from "../client/words.ts";

export const MAX_HISTORY_LINES = 1000;

/** Lines typed at the prompt, kept in a file that only its owner can read. */
export class History {
  /** Newest first. */
  readonly lines: string[] = [];
  private path = process.env.MERZDB_HISTORY ?? join(homedir(), ".merzdb_history");

  constructor() {
    this.useFile((path) => {
      if (!existsSync(path)) return;
      const saved = readFileSync(path, "utf8").split(/\r?\n/).filter(Boolean);
      const kept = saved.slice(-MAX_HISTORY_LINES);
      if (saved.length > 2 * MAX_HISTORY_LINES) writeFileSync(path, `${kept.join("\n")}\n`);
      this.lines.push(...kept.reverse());
    });
  }

  /** A line that is not `isCommand` stays out of the file: it may be a mistyped AUTH, or a bare password. */
  add(line: string, isCommand: boolean): void {
    if (mayHoldPassword(line) || line === this.lines[0]) return;
    this.lines.unshift(line);
    if (isCommand) this.useFile((path) => appendFileSync(path, `${line}\n`, { mode: 0o600 }));
  }

  private useFile(action: (path: string) => void): void {
    try {
      if (this.path !== "") action(this.path);
    } catch (error) {
      this.path = "";
      console.error(`History will not be saved (${describeError(error)}). Set MERZDB_HISTORY to another file.`);
    }
  }
}
