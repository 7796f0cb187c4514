import { type Block, moveBytes, writeLatin1 } from "../memory/block.ts";
import type { Bytes } from "../memory/bytes.ts";
import type { Int64 } from "../memory/integers.ts";
import type { Args } from "../protocol/args.ts";
import { Reply } from "../protocol/reply.ts";

/** A word of an effect. A string's characters are bytes, and a number is an integer. */
export type Word = Bytes | string | Int64;

export interface FeedSink {
  /** Whether it gets published messages too, in their place among the effects. Replicas do; the log does not. */
  readonly takesMessages?: boolean;
  /** Receives whole commands and whole transactions. The bytes are valid only during the call. */
  write(block: Block, length: number): void;
}

const MULTI = "*1\r\n$5\r\nMULTI\r\n";
const EXEC = "*1\r\n$4\r\nEXEC\r\n";
const KEPT_BUFFER_BYTES = 4 * 1024 * 1024;

/**
 * The deterministic effects of every change, as the commands that the log and replicas replay.
 * The effects of one unit (a command, a transaction or a script) are wrapped in MULTI if there are several.
 */
export class Feed {
  /** While false nobody listens, and callers skip the work of describing effects. */
  isActive = false;
  private sinks: FeedSink[] = [];
  private readonly output = new Reply();
  private selectedDb = -1;
  private unitDepth = 0;
  private unitStart = 0;
  private unitEffects = 0;
  private hasMessageSink = false;
  /** Where the messages are in `output`. */
  private readonly messages: { start: number; end: number }[] = [];

  /** Bytes that the sinks have yet to receive. */
  get pendingBytes(): number {
    return this.output.length;
  }

  subscribe(sink: FeedSink): void {
    this.cut();
    this.sinks = [...this.sinks, sink];
    this.isActive = true;
    this.hasMessageSink ||= sink.takesMessages === true;
  }

  unsubscribe(sink: FeedSink): void {
    this.flush();
    this.sinks = this.sinks.filter((each) => each !== sink);
    this.isActive = this.sinks.length > 0;
    this.hasMessageSink = this.sinks.some((each) => each.takesMessages);
  }

  beginUnit(): void {
    this.unitDepth++;
  }

  endUnit(): void {
    if (--this.unitDepth > 0 || this.unitEffects === 0) return;
    if (this.unitEffects > 1) this.output.appendText(EXEC);
    this.unitEffects = 0;
  }

  /** Feeds a command as it was given. */
  command(dbIndex: number, args: Args): void {
    const output = this.beginEffect(dbIndex, args.count);
    for (let index = 0; index < args.count; index++) output.bulk(args.at(index));
  }

  /** Feeds a PUBLISH or SPUBLISH to the sinks that take messages. */
  message(args: Args): void {
    if (!this.hasMessageSink) return;
    this.wrapUnit();
    const start = this.output.length;
    if (this.unitDepth > 0 && this.unitEffects++ === 0) this.unitStart = start;
    this.output.array(args.count);
    for (let index = 0; index < args.count; index++) this.output.bulk(args.at(index));
    this.messages.push({ start, end: this.output.length });
  }

  effect(dbIndex: number, words: readonly Word[]): void {
    const output = this.beginEffect(dbIndex, words.length);
    for (const word of words) {
      if (typeof word === "object") output.bulk(word);
      else if (typeof word === "string") output.text(word);
      else output.decimal(word);
    }
  }

  /** Starts a command of `wordCount` words, which the caller writes as bulk strings. */
  beginEffect(dbIndex: number, wordCount: number): Reply {
    const { output } = this;
    this.wrapUnit();
    if (dbIndex !== this.selectedDb) {
      this.selectedDb = dbIndex;
      output.texts(["SELECT", String(dbIndex)]);
    }
    if (this.unitDepth > 0 && this.unitEffects++ === 0) this.unitStart = output.length;
    output.array(wordCount);
    return output;
  }

  /** Hands every finished unit to the sinks. The engine calls it before any reply leaves. */
  flush(): void {
    const { output } = this;
    const length = this.unitEffects > 0 ? this.unitStart : output.length;
    if (length === 0) return;
    for (const sink of this.sinks) if (sink.takesMessages) sink.write(output.block, length);
    const effectBytes = this.messages.length > 0 ? this.cutOutMessages(length) : length;
    for (const sink of this.sinks) if (!sink.takesMessages && effectBytes > 0) sink.write(output.block, effectBytes);
    output.dropFront(length);
    this.unitStart = 0;
    if (output.length === 0 && output.capacity > KEPT_BUFFER_BYTES) output.release();
  }

  /** Marks a point that a reader may start from, such as a snapshot's instant: what follows selects its database anew. */
  cut(): void {
    this.flush();
    this.selectedDb = -1;
  }

  /** Puts MULTI before a unit's first command when its second comes. */
  private wrapUnit(): void {
    if (this.unitEffects !== 1) return;
    this.output.insertGap(this.unitStart, MULTI.length);
    writeLatin1(this.output.block, this.unitStart, MULTI);
    this.shiftMessages(this.unitStart, MULTI.length);
  }

  /** Closes the gaps that the messages in the first `length` bytes leave, and returns how many bytes remain. */
  private cutOutMessages(length: number): number {
    const { messages } = this;
    const due = messages.splice(0, messages.findLastIndex(({ start }) => start < length) + 1);
    let kept = due[0]?.start ?? length;
    for (const [index, { end }] of due.entries()) {
      const runBytes = (due[index + 1]?.start ?? length) - end;
      moveBytes(this.output.block, kept, end, runBytes);
      kept += runBytes;
    }
    this.shiftMessages(length, -length);
    return kept;
  }

  private shiftMessages(from: number, by: number): void {
    const { messages } = this;
    for (let index = messages.length - 1; index >= 0 && messages[index].start >= from; index--) {
      messages[index].start += by;
      messages[index].end += by;
    }
  }
}
