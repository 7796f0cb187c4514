import { type Block, writeLatin1 } from "../memory/block.ts";
import type { Bytes } from "../memory/bytes.ts";
import type { Int64 } from "../memory/integers.ts";
import type { Args } from "../protocol/args.ts";
import { Reply } from "../protocol/reply.ts";

/** A word of an effect. A string's characters are bytes, and a number is an integer. */
export type Word = Bytes | string | Int64;

export interface FeedSink {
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

  /** Bytes that the sinks have yet to receive. */
  get pendingBytes(): number {
    return this.output.length;
  }

  subscribe(sink: FeedSink): void {
    this.cut();
    this.sinks = [...this.sinks, sink];
    this.isActive = true;
  }

  unsubscribe(sink: FeedSink): void {
    this.flush();
    this.sinks = this.sinks.filter((each) => each !== sink);
    this.isActive = this.sinks.length > 0;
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
    if (this.unitEffects === 1) {
      output.insertGap(this.unitStart, MULTI.length);
      writeLatin1(output.block, this.unitStart, MULTI);
    }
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
    for (const sink of this.sinks) sink.write(output.block, length);
    output.dropFront(length);
    this.unitStart = 0;
    if (output.length === 0 && output.capacity > KEPT_BUFFER_BYTES) output.release();
  }

  /** Marks a point that a reader may start from, such as a snapshot's instant: what follows selects its database anew. */
  cut(): void {
    this.flush();
    this.selectedDb = -1;
  }
}
