import type { Command, Connection } from "../client/connection.ts";
import { describeError, Failure } from "../client/failure.ts";
import { SCAN_START, scanBriefly } from "../client/scan.ts";
import { isEndless, isExit, nameOf, questionBefore, Session } from "../client/session.ts";
import { addressOf } from "../client/target.ts";
import { prefixPattern, printable, toBytes } from "../client/text.ts";
import { splitCommand } from "../client/words.ts";
import { complete, helpFor, hintFor, type KeyFinder } from "./assist.ts";
import { type Catalog, loadCatalog } from "./catalog.ts";
import { History } from "./history.ts";
import { Keyboard } from "./keyboard.ts";
import { type Assistant, LineEditor } from "./line-editor.ts";
import { formatReply, type Layout, paint, printReply } from "./output.ts";

const KEYS_PER_COMPLETION = 200;
const LOOKUP_TIMEOUT_MS = 2000;

export class Prompt {
  private readonly history = new History();
  private readonly keyboard = new Keyboard();
  private catalog: Catalog = new Map();
  private editor: LineEditor | undefined;

  constructor(
    private readonly session: Session,
    private readonly layout: Layout,
  ) {
    session.onRedirect = (slot) => this.note(`-> Slot ${slot} is at ${addressOf(session.target)}`);
    session.onPush = (frame) => {
      if (this.editor) this.editor.interject(formatReply(frame, [], layout, true));
      else printReply(frame, [], layout);
    };
  }

  async run(): Promise<number> {
    const assistant: Assistant = {
      history: this.history.lines,
      hint: (line) => hintFor(this.catalog, line),
      complete: (line) => complete(this.catalog, line, this.findKeys),
    };
    this.note('Type "help" for help, Tab to complete, Ctrl-D to leave.');
    try {
      for (;;) {
        if (this.catalog.size === 0) this.catalog = (await this.lookUp(loadCatalog)) ?? this.catalog;
        this.editor = new LineEditor(this.keyboard, paint("cyan", printable(toBytes(this.session.prompt))), assistant);
        const line = await this.editor.read();
        this.editor = undefined;
        if (line === undefined || isExit([line.trim()])) return 0;
        if (line.trim() !== "") this.history.add(line, await this.runLine(line));
      }
    } finally {
      this.keyboard.close();
    }
  }

  /** Returns whether the line is known to be a command. */
  private async runLine(line: string): Promise<boolean> {
    let command: Command = [];
    try {
      command = splitCommand(toBytes(line));
      if (nameOf(command) === "help") console.log(helpFor(this.catalog, command.slice(1), paint));
      else if (nameOf(command) === "clear") console.clear();
      else if (await this.confirm(command)) return await this.send(command);
      return true;
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      console.log(paint("red", describeError(error)));
      return this.catalog.has(nameOf(command).toUpperCase());
    }
  }

  private async confirm(command: Command): Promise<boolean> {
    const question = questionBefore(command, this.session.target);
    if (question === undefined) return true;
    const answer = await new LineEditor(this.keyboard, paint("yellow", `${question} [y/N] `)).read();
    const isYes = /^y(es)?$/i.test(answer?.trim() ?? "");
    if (!isYes) this.note("Nothing was deleted.");
    return isYes;
  }

  private async send(command: Command): Promise<boolean> {
    if (isEndless(command)) this.note("Listening. Press Ctrl-C to stop.");
    this.keyboard.onInterrupt = () => this.session.close();
    try {
      const reply = await this.session.run(command, (frame) => printReply(frame, command, this.layout));
      if (!(reply instanceof Error)) return true;
      if (reply.message.startsWith("NOAUTH")) this.note("Log in with AUTH [user] password.");
      if (reply.message.startsWith("MOVED")) this.note("Start merzdb cli with -c to follow redirections.");
      return !reply.message.startsWith("ERR unknown");
    } finally {
      this.keyboard.onInterrupt = undefined;
    }
  }

  private readonly findKeys: KeyFinder = async (prefix) => {
    const pattern = prefixPattern(prefix);
    const page = await this.lookUp((connection) => scanBriefly(connection, SCAN_START, pattern, KEYS_PER_COMPLETION));
    return { keys: page?.keys ?? [], isExhaustive: page?.cursor === SCAN_START };
  };

  /** Asks on a connection of its own, which cannot end up inside the user's MULTI. Failing only costs the assistance. */
  private async lookUp<T>(ask: (connection: Connection) => Promise<T>): Promise<T | undefined> {
    const aside = new Session(this.session.target, false);
    const timer = setTimeout(() => aside.close(), LOOKUP_TIMEOUT_MS);
    try {
      return await ask(await aside.connect());
    } catch (error) {
      if (error instanceof Failure) return undefined;
      throw error;
    } finally {
      clearTimeout(timer);
      aside.close();
    }
  }

  private note(text: string): void {
    console.log(paint("gray", printable(toBytes(text))));
  }
}
