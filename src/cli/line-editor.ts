// node:readline does the editing. Keys pass through here first, for what it lacks: hints, Ctrl-R, and completion
// that can quote a word or change its case.
import { createInterface, type Interface } from "node:readline";
import { PassThrough } from "node:stream";
import type { Completion } from "./assist.ts";
import { MAX_HISTORY_LINES } from "./history.ts";
import { isControl, type Keyboard, type Keypress } from "./keyboard.ts";
import { paint } from "./output.ts";

export interface Assistant {
  /** Newest first. */
  history: readonly string[];
  hint(line: string): string;
  complete(line: string): Promise<Completion>;
}

const MAX_CHOICES_SHOWN = 60;
const { stdout } = process;

function commonPrefix(sorted: string[]): string {
  const [first, last] = [[...(sorted[0] ?? "")], [...(sorted.at(-1) ?? "")]];
  const length = first.findIndex((character, i) => character !== last[i]);
  // Half an escape would read as other bytes.
  return length < 0
    ? first.join("")
    : first
        .slice(0, length)
        .join("")
        .replace(/\\(x.?)?$/, "");
}

function inColumns({ choices, isExhaustive }: Completion): string {
  const shown = choices.slice(0, MAX_CHOICES_SHOWN);
  const width = Math.max(...shown.map((choice) => choice.length)) + 2;
  const perRow = Math.max(1, Math.floor(stdout.columns / width));
  const cells = shown.map((choice, i) => ((i + 1) % perRow === 0 ? `${choice}\n` : choice.padEnd(width)));
  const hasMore = !isExhaustive || shown.length < choices.length;
  return `${cells.join("").trimEnd()}\n${hasMore ? paint("gray", "There may be more: type more of the word.\n") : ""}`;
}

/** Reads one line. */
export class LineEditor {
  private readonly readline: Interface;
  private showsHint = false;

  constructor(
    private readonly keyboard: Keyboard,
    private readonly prompt: string,
    private readonly assistant?: Assistant,
  ) {
    this.readline = createInterface({
      input: new PassThrough(),
      output: stdout,
      terminal: true,
      prompt,
      history: [...(assistant?.history ?? [])],
      historySize: MAX_HISTORY_LINES,
    });
  }

  /** Resolves to "" after Ctrl-C, and to undefined after Ctrl-D on an empty line. */
  async read(): Promise<string | undefined> {
    const { readline, keyboard, assistant } = this;
    readline.prompt();
    for (;;) {
      let press = await keyboard.next();
      if (this.showsHint) stdout.clearLine(1);
      this.showsHint = false;
      if (assistant && isControl(press, "r")) press = await this.search(assistant.history);
      if (press.key.name === "return" || press.key.name === "enter") return this.finish(readline.line);
      if (isControl(press, "c")) return this.finish("");
      if (isControl(press, "d") && readline.line === "") return this.finish(undefined);
      if (isControl(press, "z")) {
        keyboard.suspend();
        readline.prompt(true);
      } else if (press.key.name === "tab" && assistant) await this.complete(assistant);
      else readline.write(press.text as string, press.key);
      if (assistant && keyboard.isIdle) this.drawHint(assistant);
    }
  }

  /** Prints above the line being typed. */
  interject(text: string | Buffer): void {
    const { rows } = this.readline.getCursorPos();
    stdout.moveCursor(0, -rows);
    stdout.write("\r\x1b[J");
    stdout.write(text);
    // A redraw starts by going up as many rows as the line had.
    stdout.write("\n".repeat(rows));
    this.readline.prompt(true);
  }

  private finish(result: string | undefined): string | undefined {
    this.readline.write(null, { name: "return" });
    this.readline.close();
    return result;
  }

  private replaceBeforeCursor(text: string): void {
    this.readline.write(null, { ctrl: true, name: "u" });
    this.readline.write(text);
  }

  private replaceLine(text: string): void {
    this.readline.write(null, { ctrl: true, name: "e" });
    this.replaceBeforeCursor(text);
  }

  private drawHint(assistant: Assistant): void {
    const { line, cursor } = this.readline;
    if (cursor < line.length) return;
    const { cols } = this.readline.getCursorPos();
    const hint = assistant.hint(line).slice(0, Math.max(0, stdout.columns - cols - 1));
    if (hint === "") return;
    stdout.write(paint("gray", hint));
    stdout.cursorTo(cols);
    this.showsHint = true;
  }

  private async complete(assistant: Assistant): Promise<void> {
    const typed = this.readline.line.slice(0, this.readline.cursor);
    const completion = await assistant.complete(typed);
    const { head, choices, isExhaustive } = completion;
    if (choices.length === 0) return;
    if (choices.length === 1 && isExhaustive) return this.replaceBeforeCursor(`${head}${choices[0]} `);
    const extended = head + commonPrefix(choices);
    if (isExhaustive && extended.length > typed.length) this.replaceBeforeCursor(extended);
    else this.interject(`${this.prompt}${this.readline.line}\n${inColumns(completion)}`);
  }

  /** Searches history as the user types, and returns the key that ended the search. */
  private async search(history: readonly string[]): Promise<Keypress> {
    let query = "";
    let skipped = 0;
    for (;;) {
      const matches = [...new Set(history)].filter((line) => line.toLowerCase().includes(query.toLowerCase()));
      skipped = Math.min(skipped, Math.max(0, matches.length - 1));
      this.readline.setPrompt(paint("gray", `(${matches.length > 0 ? "search" : "no match"} "${query}") `));
      this.replaceLine(matches[skipped] ?? "");
      const press = await this.keyboard.next();
      const { text, key } = press;
      if (isControl(press, "r")) skipped++;
      else if (key.name === "backspace") [query, skipped] = [query.slice(0, -1), 0];
      else if (text !== undefined && text >= " " && !key.meta) [query, skipped] = [query + text, 0];
      else {
        this.readline.setPrompt(this.prompt);
        this.readline.prompt(true);
        return press;
      }
    }
  }
}
