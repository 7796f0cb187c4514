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
  /**
   * Receives whole commands, and whole transactions unless `isPartial`: a very large one comes in pieces. The bytes are
   * valid only during the call.
   */
  write(block: Block, length: number, isPartial: boolean): void;
  /** Some effects have been lost, so what follows does not add up to the data. */
  interrupt(cause: Error): void;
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
const NONE = -1;
const MULTI = "*1\r\n$5\r\nMULTI\r\n";
const EXEC = "*1\r\n$4\r\nEXEC\r\n";
const KEPT_BUFFER_BYTES = 4 * 1024 * 1024;
/** More than this goes to the sinks without waiting for the end of its unit. */
const MAX_HELD_BYTES = 64 * 1024 * 1024;
/** Room for MULTI, SELECT and the start of a command. */
const EFFECT_HEAD_BYTES = 96;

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
  /** Where the latest effect starts, until it has gone to the sinks. */
  private effectStart = NONE;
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
    try {
      if (this.unitEffects > 1) this.output.appendText(EXEC);
    } catch (error) {
      this.interrupt(error as Error);
    }
    this.unitEffects = 0;
  }

  /** Propagates a command that has run, as it was given. */
  command(dbIndex: number, args: Args): void {
    try {
      const output = this.beginEffect(dbIndex, args.count);
      for (let index = 0; index < args.count; index++) output.bulk(args.at(index));
    } catch (error) {
      this.interrupt(error as Error);
    }
  }

  /** Propagates a PUBLISH or SPUBLISH to the sinks that take messages. */
  message(args: Args): void {
    if (!this.hasMessageSink || (this.audience & Audience.replicas) === 0) return;
    this.endLimited();
    this.wrapUnit();
    const start = this.output.length;
    if (this.unitDepth > 0 && this.unitEffects++ === 0) this.unitStart = start;
    this.effectStart = start;
    this.output.array(args.count);
    for (let index = 0; index < args.count; index++) this.output.bulk(args.at(index));
    this.limited.push({ start, end: this.output.length, audience: Audience.replicas });
  }

  effect(dbIndex: number, words: readonly Word[]): void {
    const output = this.beginEffect(dbIndex, words.length);
    try {
      writeWords(output, words);
    } catch (error) {
      this.dropUnfinished();
      throw error;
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
    output.reserve(EFFECT_HEAD_BYTES);
    this.wrapUnit();
    if (output.length > MAX_HELD_BYTES) this.send(output.length, true);
    if (dbIndex !== this.selectedDb) {
      this.selectedDb = dbIndex;
      output.texts(["SELECT", String(dbIndex)]);
    }
    if (this.unitDepth > 0 && this.unitEffects++ === 0) this.unitStart = output.length;
    if (audience !== Audience.everyone) this.limited.push({ start: output.length, end: OPEN, audience });
    this.effectStart = output.length;
    output.array(wordCount);
    return output;
  }

  /** Hands every finished unit to the sinks. The engine calls it before any reply leaves. */
  flush(): void {
    const length = this.unitEffects > 0 ? this.unitStart : this.output.length;
    if (length > 0) this.send(length, false);
  }

  /** After a failure: takes back the latest effect, if not all of its words were written. */
  dropUnfinished(): void {
    const { output, effectStart } = this;
    if (effectStart === NONE || isWholeCommand(output, effectStart)) return;
    output.length = effectStart;
    this.effectStart = NONE;
    if (this.limited.at(-1)?.start === effectStart) this.limited.pop();
  }

  /** Says that the data has changed in a way that cannot be described. The sinks start anew from a snapshot. */
  interrupt(cause: Error): void {
    this.flush();
    this.output.release();
    this.limited.length = this.unitEffects = 0;
    this.effectStart = this.selectedDb = NONE;
    for (const sink of this.sinks) sink.interrupt(cause);
  }

  /** Marks a point that a reader may start from, such as a snapshot's instant: what follows selects its database anew. */
  cut(): void {
    this.flush();
    this.selectedDb = -1;
  }

  private send(length: number, isPartial: boolean): void {
    const { output } = this;
    if (this.limited.length === 0) for (const sink of this.sinks) sink.write(output.block, length, isPartial);
    else {
      this.endLimited();
      const due = this.limited.splice(0, this.limited.findLastIndex(({ start }) => start < length) + 1);
      for (const sink of this.sinks) this.deliver(sink, length, due, isPartial);
      this.shiftLimited(length, -length);
      if (this.selection.capacity > KEPT_BUFFER_BYTES) this.selection.release();
    }
    output.dropFront(length);
    this.unitStart = 0;
    this.effectStart = Math.max(this.effectStart - length, NONE);
    if (!isPartial && output.length === 0 && output.capacity > KEPT_BUFFER_BYTES) output.release();
  }

  /** Puts MULTI before a unit's first command when its second comes. */
  private wrapUnit(): void {
    if (this.unitEffects !== 1) return;
    this.output.insertGap(this.unitStart, MULTI.length);
    writeLatin1(this.output.block, this.unitStart, MULTI);
    this.shiftLimited(this.unitStart, MULTI.length);
    this.effectStart = NONE;
  }

  /** Gives a sink the first `length` bytes, without the commands that are not for it. */
  private deliver(sink: PropagationSink, length: number, limited: readonly Limited[], isPartial: boolean): void {
    const { output, selection } = this;
    const own = sink.takesMessages ? Audience.replicas : Audience.aof;
    let keptFrom = 0;
    selection.length = 0;
    for (const { start, end, audience } of limited) {
      if (audience === own) continue;
      selection.append(output.block, keptFrom, start - keptFrom);
      keptFrom = end;
    }
    if (keptFrom === 0) return sink.write(output.block, length, isPartial);
    selection.append(output.block, keptFrom, length - keptFrom);
    if (selection.length > 0) sink.write(selection.block, selection.length, isPartial);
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

export function writeWords(output: Reply, words: readonly Word[]): void {
  for (let index = 0; index < words.length; index++) {
    const word = words[index];
    if (typeof word === "object") output.bulk(word);
    else if (typeof word === "string") output.text(word);
    else output.decimal(word);
  }
}

function isWholeCommand({ block: { bytes }, length }: ByteBuilder, start: number): boolean {
  let at = start;
  const readCount = (): number => {
    const from = at + 1;
    at = bytes.indexOf("\n", at) + 1 || Infinity;
    return at > length ? 0 : Number(bytes.toString("latin1", from, at));
  };
  for (let wordsLeft = readCount(); wordsLeft > 0 && at <= length; wordsLeft--) {
    const wordBytes = readCount();
    at += wordBytes + 2;
  }
  return at <= length;
}
