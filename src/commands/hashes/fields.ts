// What the hash commands share: reading the fields that a command names, opening the hash for them, and their deadlines.

import type { Call } from "../../engine/call.ts";
import { family } from "../../engine/command.ts";
import { entryOf } from "../../keyspace/database.ts";
import { discardNamedFields } from "../../keyspace/field-expiry.ts";
import type { Bytes } from "../../memory/bytes.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { Hash, type HashValue, NEVER } from "../../types/hash.ts";
import { NOWHERE, type Place } from "../../types/members/members.ts";
import { type DeadlineForm, invalidExpireTime, toDeadlineMs } from "../deadline.ts";
export const command = family("hash", "hash");

/** Redis's limit, in the year 4199. */
const MAX_FIELD_DEADLINE_MS = 2 ** 46 - 1;
const MAX_QUOTED_CHARS = 128;

const NEGATIVE_TIME = new ReplyError("ERR invalid expire time, must be >= 0");
const MISPLACED_FIELDS = new ReplyError("ERR Mandatory argument FIELDS is missing or not at the right position");
const BAD_FIELD_COUNT = new ReplyError("ERR Number of fields must be a positive integer");
const WRONG_FIELD_COUNT = new ReplyError("ERR The `numfields` parameter must match the number of arguments");
const NO_FIELDS = new ReplyError("ERR missing FIELDS argument");
const REPEATED_FIELDS = new ReplyError("ERR FIELDS keyword specified multiple times");
const TOO_FEW_FIELDS = new ReplyError("ERR wrong number of arguments");

export const FIELDS_SYNTAX = "FIELDS numfields field [field ...]";

// The three ways to open a hash first delete the expired ones among the fields that the command names. Those are
// every `step`th argument from `first` to before `end`.

/** A replica only hides expired fields from a read. */
export function readHash({ args, db }: Call, first: number, end = args.count): HashValue | undefined {
  const hash = db.read(args.at(1), Hash);
  if (!hash?.mayHaveDeadlines || !db.deletesExpired) return hash;
  return discardNamedFields(hash, args, first, end, 1) ? hash : undefined;
}

export function updateHash({ args, db }: Call, first: number, end = args.count): HashValue | undefined {
  const hash = db.update(args.at(1), Hash);
  return !hash?.mayHaveDeadlines || discardNamedFields(hash, args, first, end, 1) ? hash : undefined;
}

/** The arguments are pairs of a field and something for it. */
export function writeHash({ args, db }: Call, first: number, end = args.count): HashValue {
  const hash = db.write(args.at(1), Hash);
  return !hash.mayHaveDeadlines || discardNamedFields(hash, args, first, end, 2) ? hash : db.write(args.at(1), Hash);
}

/** Runs `parse` before the key is opened. If it fails, a wrong type is the error, since Redis checks that first. */
export function parseAfterTypeCheck<Parsed>(call: Call, parse: (call: Call) => Parsed): Parsed {
  try {
    return parse(call);
  } catch (error) {
    call.db.read(call.args.at(1), Hash);
    throw error;
  }
}

/** Checks that `FIELDS numfields field ...` follows the key and ends the command, and returns the index of the first field. */
export function readPlainFields({ args }: Call): number {
  if (!args.is(2, "fields")) throw MISPLACED_FIELDS;
  if (args.integerBetween(3, 1, Infinity, BAD_FIELD_COUNT) !== args.count - 4) throw WRONG_FIELD_COUNT;
  return 4;
}

/** The arguments of a command whose options may come before or after its `FIELDS numfields ...`. */
export abstract class FieldsRequest {
  first = 0;
  end = 0;

  /** Takes the option at `index`, and returns the index of its last word. */
  protected abstract readOption(call: Call, index: number): number;

  /** Reads the `numfields` at `index`, and returns how many arguments those fields take. */
  protected abstract readWordCount(call: Call, index: number): number;

  protected readFrom(call: Call, start: number): void {
    const { args } = call;
    for (let index = start; index < args.count; index++) {
      if (!args.is(index, "fields")) index = this.readOption(call, index);
      else if (this.first > 0) throw REPEATED_FIELDS;
      else {
        this.first = index + 2;
        this.end = this.first + this.readWordCount(call, index + 1);
        if (this.end > args.count) throw TOO_FEW_FIELDS;
        index = this.end - 1;
      }
    }
    if (this.first === 0) throw NO_FIELDS;
  }
}

export function readOption<Option extends string>(args: Args, index: number, options: readonly Option[]): Option {
  const option = args.findOption(index, options);
  if (option === undefined)
    throw new ReplyError(`ERR unknown argument: ${args.text(index).split("\0", 1)[0].slice(0, MAX_QUOTED_CHARS)}`);
  return option;
}

export function readFieldDeadlineMs(call: Call, index: number, form: DeadlineForm): number {
  const amount = call.args.int64(index);
  if (amount < 0) throw NEGATIVE_TIME;
  const deadlineMs = toDeadlineMs(call, amount, form);
  if (deadlineMs > MAX_FIELD_DEADLINE_MS) throw invalidExpireTime(call);
  return deadlineMs as number;
}

/** Propagates the deadline that a field kept, since the HSET that was propagated for it clears it. */
export function propagateKeptDeadline(call: Call, hash: HashValue, field: Bytes): void {
  const deadlineMs = hash.deadlineOf(field);
  if (deadlineMs !== undefined) call.propagate(["HPEXPIREAT", call.args.at(1), deadlineMs, "FIELDS", 1, field]);
}

/** Gives fields one deadline, or with "persist" none. A deadline that has passed deletes them. */
export class DeadlineChange {
  readonly event: "hexpire" | "hpersist" | "hdel";
  private changedCount = 0;
  /** Listed only for propagation. */
  private readonly fields: Bytes[] = [];

  constructor(
    private readonly call: Call,
    private readonly hash: HashValue,
    private readonly lifetime: number | "persist",
  ) {
    this.event = lifetime === "persist" ? "hpersist" : call.hasPassed(lifetime) ? "hdel" : "hexpire";
  }

  /** Tells whether the field, which is at `place` or NOWHERE, changed. */
  apply(place: Place, field: Bytes): boolean {
    const { hash, lifetime } = this;
    if (place === NOWHERE || (lifetime === "persist" && hash.deadlineAt(place) === NEVER)) return false;
    if (this.event === "hdel") hash.deleteAt(place, field);
    else hash.setDeadlineAt(place, field, lifetime === "persist" ? NEVER : lifetime);
    this.changedCount++;
    if (this.call.isPropagating) this.fields.push(field);
    return true;
  }

  /** Announces and propagates what has changed. */
  finish(): void {
    const { call, event, fields, lifetime } = this;
    if (this.changedCount === 0) return;
    call.db.countChanges(this.changedCount);
    call.db.announce(entryOf(this.hash), event);
    if (!call.isPropagating) return;
    const key = call.args.at(1);
    if (event === "hdel") call.propagate(["HDEL", key, ...fields]);
    else if (event === "hpersist") call.propagate(["HPERSIST", key, "FIELDS", fields.length, ...fields]);
    else call.propagate(["HPEXPIREAT", key, lifetime, "FIELDS", fields.length, ...fields]);
  }
}
