import { type Block, writeLatin1 } from "../memory/block.ts";
import { ByteBuilder } from "../memory/builder.ts";
import type { Bytes } from "../memory/bytes.ts";
import type { Int64 } from "../memory/integers.ts";
import type { Args } from "../protocol/args.ts";
import { Reply } from "../protocol/reply.ts";

/** A word of an effect. A string's characters are bytes, and a number is an integer. */
export type Word = Bytes | string | Int64;

export interface PropagationSink {
  /** Whether it gets published messages too, in their place among the effects. Replicas do; the AOF does not. */
  readonly takesMessages?: boolean;
  /** Receives whole commands and whole transactions. The bytes are valid only during the call. */
  write(block: Block, length: number): void;
}

/** Who gets an effect. The values are those of `redis.set_repl`. */
export enum Audience {
  nobody,
  aof,
  replicas,
  everyone,
}

/** A command in the output that is only for the AOF, or only for replicas. */
interface Limited {
  start: number;
  end: number;
  readonly audience: Audience;
}

/** The end of a command whose words are still being written. */
const OPEN = -1;
const MULTI = "*1\r\n$5\r\nMULTI\r\n";
const EXEC = "*1\r\n$4\r\nEXEC\r\n";
const KEPT_BUFFER_BYTES = 4 * 1024 * 1024;

/**
 * The deterministic effects of every change, as the commands that the AOF and replicas replay.
 * The effects of one unit (a command, a transaction or a script) are wrapped in MULTI if there are several.
 */
export class Propagation {
  /** While false nobody listens, and callers skip the work of describing effects. */
  isActive = false;
  private sinks: PropagationSink[] = [];
  private readonly output = new Reply();
  private selectedDb = -1;
  private unitDepth = 0;
  private unitStart = 0;
  private unitEffects = 0;
  private hasMessageSink = false;
  private audience = Audience.everyone;
  private readonly limited: Limited[] = [];
  private readonly selection = new ByteBuilder();
  private readonly discarded = new Reply();

  /** Bytes that the sinks have yet to receive. */
  get pendingBytes(): number {
    return this.output.length;
  }

  subscribe(sink: PropagationSink): void {
    this.cut();
    this.sinks = [...this.sinks, sink];
    this.isActive = true;
    this.hasMessageSink ||= sink.takesMessages === true;
  }

  unsubscribe(sink: PropagationSink): void {
    this.flush();
    this.sinks = this.sinks.filter((each) => each !== sink);
    this.isActive = this.sinks.length > 0;
    this.hasMessageSink = this.sinks.some((each) => each.takesMessages);
  }

  /** Says who gets the effects from now on, and returns who did. It must be put back before the unit ends. */
  setAudience(audience: Audience): Audience {
    const previous = this.audience;
    this.endLimited();
    this.audience = audience;
    if (this.discarded.capacity > KEPT_BUFFER_BYTES) this.discarded.release();
    return previous;
  }

  beginUnit(): void {
    this.unitDepth++;
  }

  endUnit(): void {
    if (--this.unitDepth > 0 || this.unitEffects === 0) return;
    if (this.unitEffects > 1) this.output.appendText(EXEC);
    this.unitEffects = 0;
  }

  /** Propagates a command as it was given. */
  command(dbIndex: number, args: Args): void {
    const output = this.beginEffect(dbIndex, args.count);
    for (let index = 0; index < args.count; index++) output.bulk(args.at(index));
  }

  /** Propagates a PUBLISH or SPUBLISH to the sinks that take messages. */
  message(args: Args): void {
    if (!this.hasMessageSink || (this.audience & Audience.replicas) === 0) return;
    this.endLimited();
    this.wrapUnit();
    const start = this.output.length;
    if (this.unitDepth > 0 && this.unitEffects++ === 0) this.unitStart = start;
    this.output.array(args.count);
    for (let index = 0; index < args.count; index++) this.output.bulk(args.at(index));
    this.limited.push({ start, end: this.output.length, audience: Audience.replicas });
  }

  effect(dbIndex: number, words: readonly Word[]): void {
    const output = this.beginEffect(dbIndex, words.length);
    for (let index = 0; index < words.length; index++) {
      const word = words[index];
      if (typeof word === "object") output.bulk(word);
      else if (typeof word === "string") output.text(word);
      else output.decimal(word);
    }
  }

  /** Starts a command of `wordCount` words, which the caller writes as bulk strings. */
  beginEffect(dbIndex: number, wordCount: number): Reply {
    const { output, audience } = this;
    if (audience === Audience.nobody) {
      this.discarded.length = 0;
      return this.discarded;
    }
    if (audience !== Audience.everyone) this.endLimited();
    this.wrapUnit();
    if (dbIndex !== this.selectedDb) {
      this.selectedDb = dbIndex;
      output.texts(["SELECT", String(dbIndex)]);
    }
    if (this.unitDepth > 0 && this.unitEffects++ === 0) this.unitStart = output.length;
    if (audience !== Audience.everyone) this.limited.push({ start: output.length, end: OPEN, audience });
    output.array(wordCount);
    return output;
  }

  /** Hands every finished unit to the sinks. The engine calls it before any reply leaves. */
  flush(): void {
    const { output } = this;
    const length = this.unitEffects > 0 ? this.unitStart : output.length;
    if (length === 0) return;
    if (this.limited.length === 0) for (const sink of this.sinks) sink.write(output.block, length);
    else {
      this.endLimited();
      const due = this.limited.splice(0, this.limited.findLastIndex(({ start }) => start < length) + 1);
      for (const sink of this.sinks) this.deliver(sink, length, due);
      this.shiftLimited(length, -length);
      if (this.selection.capacity > KEPT_BUFFER_BYTES) this.selection.release();
    }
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
    this.shiftLimited(this.unitStart, MULTI.length);
  }

  /** Gives a sink the first `length` bytes, without the commands that are not for it. */
  private deliver(sink: PropagationSink, length: number, limited: readonly Limited[]): void {
    const { output, selection } = this;
    const own = sink.takesMessages ? Audience.replicas : Audience.aof;
    let keptFrom = 0;
    selection.length = 0;
    for (const { start, end, audience } of limited) {
      if (audience === own) continue;
      selection.append(output.block, keptFrom, start - keptFrom);
      keptFrom = end;
    }
    if (keptFrom === 0) return sink.write(output.block, length);
    selection.append(output.block, keptFrom, length - keptFrom);
    if (selection.length > 0) sink.write(selection.block, selection.length);
  }

  private endLimited(): void {
    const last = this.limited.at(-1);
    if (last?.end === OPEN) last.end = this.output.length;
  }

  private shiftLimited(from: number, by: number): void {
    const { limited } = this;
    for (let index = limited.length - 1; index >= 0 && limited[index].start >= from; index--) {
      limited[index].start += by;
      limited[index].end += by;
    }
  }
}
