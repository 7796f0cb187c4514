import type { Keys } from "../keyspace/database.ts";
import type { Word } from "../keyspace/propagation.ts";
import type { Int64 } from "../memory/integers.ts";
import { Args } from "../protocol/args.ts";
import type { Reply } from "../protocol/reply.ts";
import type { Client } from "./client.ts";
import type { Command } from "./command.ts";
import type { Engine } from "./engine.ts";

export type Origin = "client" | "transaction" | "script";

const NO_ARGS = new Args([], 0, 0);
const MAX_UNTIMED_ELEMENTS = 256;
const BYTES_PER_ELEMENT = 32;

/** What a handler sees. A client reuses one for all its commands; EXEC and scripts have their own for nested ones. */
export class Call {
  readonly engine: Engine;
  args = NO_ARGS;
  command = undefined as unknown as Command;
  /** Set once the handler has described the effects itself, so that the command is not propagated as it was given. */
  hasPropagated = false;
  /** This and the next are kept by `Timing`. */
  isTimed = false;
  startedMs = Number.NaN;
  /** A bit for each `GateOrder` that is not asked, as when a script has begun to write and must be able to finish. */
  waivedGates = 0;
  /** Set while a gate is only asked whether it would refuse, so that it records nothing. */
  isProbe = false;

  constructor(
    readonly client: Client,
    readonly origin: Origin,
    public reply: Reply = client.reply,
  ) {
    this.engine = client.engine;
  }

  get db(): Keys {
    return this.client.db;
  }

  get nowMs(): number {
    return this.engine.keyspace.nowMs;
  }

  /** Whether a deadline that the command gives should delete at once. A replica waits for its primary's DEL instead. */
  hasPassed(deadlineMs: Int64): boolean {
    return this.engine.keyspace.hasPassed(deadlineMs);
  }

  /** Inside a transaction or a script, a blocking command answers at once. */
  get mayBlock(): boolean {
    return this.origin === "client" && !this.client.isInternal;
  }

  /** Whether anything records effects. A hot path checks this before it builds words for `propagate`. */
  get isPropagating(): boolean {
    return this.engine.keyspace.propagation.isActive;
  }

  /** Propagates this command in place of the one given, which would not replay the same. It may be called again. */
  propagate(words: readonly Word[]): void {
    this.hasPropagated = true;
    if (this.isPropagating) this.engine.keyspace.propagation.effect(this.db.index, words);
  }

  /** Holds the client, and keeps the arguments valid after the read that brought them. */
  outliveRead(): void {
    this.client.hold();
    for (let index = 0; index < this.args.count; index++) this.args.at(index).detach();
    this.engine.networking.abandonBatch();
  }

  /** As `propagate`, for a hot path that has checked `isPropagating`: it writes that many words to the result. */
  beginPropagating(wordCount: number): Reply {
    this.hasPropagated = true;
    return this.engine.keyspace.propagation.beginEffect(this.db.index, wordCount);
  }

  /** For a command that `isProportional` only on small values: it is about to go through so many elements. */
  noteWork(elementCount: number): void {
    if (elementCount > MAX_UNTIMED_ELEMENTS) this.engine.dispatcher.timing.beginLate(this);
  }

  /** As `noteWork`, for all of a value of this size. */
  noteWorkOnBytes(sizeBytes: number): void {
    this.noteWork(sizeBytes / BYTES_PER_ELEMENT);
  }

  /** Closes the keys opened so far. A command that goes through many keys calls it after each. */
  closeKeys(): void {
    this.engine.keyspace.entries.settle(0, this.command.event);
  }
}
