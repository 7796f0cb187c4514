// What the commands on fields' deadlines share.
import type { Call } from "../../engine/call.ts";
import { entryOf } from "../../keyspace/database.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { Hash, type HashValue, NEVER } from "../../types/hash.ts";
import type { Place } from "../../types/members/members.ts";
import { type DeadlineForm, invalidExpireTime, toDeadlineMs } from "../deadline.ts";

/** Redis's limit, in the year 4199. */
const MAX_FIELD_DEADLINE_MS = 2 ** 46 - 1;

const NEGATIVE_TIME = new ReplyError("ERR invalid expire time, must be >= 0");
const NO_FIELDS_WORD = new ReplyError("ERR Mandatory argument FIELDS is missing or not at the right position");
const BAD_FIELD_COUNT = new ReplyError("ERR Number of fields must be a positive integer");
const WRONG_FIELD_COUNT = new ReplyError("ERR The `numfields` parameter must match the number of arguments");

export const FIELDS_SYNTAX = "FIELDS numfields field [field ...]";
export const DEADLINE_FORMS = ["ex", "px", "exat", "pxat"] as const;

/** Runs `parse` before the key is opened. If it fails, a wrong type is the error, since Redis checks that first. */
export function parseAfterTypeCheck<Parsed>(call: Call, parse: (call: Call) => Parsed): Parsed {
  try {
    return parse(call);
  } catch (error) {
    call.db.read(call.args.at(1), Hash);
    throw error;
  }
}

/** Checks `FIELDS numfields field ...` at `index`, and returns the index of the first field. */
export function readFieldList({ args }: Call, index: number, badCount = BAD_FIELD_COUNT): number {
  if (!args.is(index, "fields") || index + 1 === args.count) throw NO_FIELDS_WORD;
  if (args.integerBetween(index + 1, 1, Infinity, badCount) !== args.count - index - 2) throw WRONG_FIELD_COUNT;
  return index + 2;
}

export function readFieldDeadlineMs(call: Call, index: number, form: DeadlineForm): number {
  const amount = call.args.int64(index);
  if (amount < 0) throw NEGATIVE_TIME;
  const deadlineMs = toDeadlineMs(call, amount, form);
  if (deadlineMs > MAX_FIELD_DEADLINE_MS) throw invalidExpireTime(call);
  return deadlineMs as number;
}

/** Propagates the deadline of fields, if they have one. */
export function propagateDeadline(call: Call, fields: readonly Bytes[], deadlineMs: number): void {
  if (deadlineMs !== NEVER)
    call.propagate(["HPEXPIREAT", call.args.at(1), deadlineMs, "FIELDS", fields.length, ...fields]);
}

/** Gives fields one deadline. NEVER removes theirs, and one that has passed deletes them. */
export class DeadlineChange {
  readonly deletes: boolean;
  private hasChanged = false;
  /** Listed only for propagation. */
  private readonly fields: Bytes[] = [];

  constructor(
    private readonly call: Call,
    private readonly deadlineMs: number,
  ) {
    this.deletes = call.db.keyspace.hasPassed(deadlineMs);
  }

  /** Tells whether the field changed. */
  apply(hash: HashValue, place: Place, field: Bytes): boolean {
    if (this.deadlineMs === NEVER && hash.deadlineAt(place) === NEVER) return false;
    if (this.deletes) hash.deleteAt(place, field);
    else hash.setDeadlineAt(place, field, this.deadlineMs);
    this.hasChanged = true;
    if (this.call.isPropagating) this.fields.push(field);
    return true;
  }

  /** Announces and propagates what has changed. */
  finish(hash: HashValue | undefined): void {
    const { call, deadlineMs, deletes, fields } = this;
    if (!hash || !this.hasChanged) return;
    call.db.announce(entryOf(hash), deletes ? "hdel" : deadlineMs === NEVER ? "hpersist" : "hexpire");
    if (!call.isPropagating) return;
    if (deletes) call.propagate(["HDEL", call.args.at(1), ...fields]);
    else if (deadlineMs === NEVER) call.propagate(["HPERSIST", call.args.at(1), "FIELDS", fields.length, ...fields]);
    else propagateDeadline(call, fields, deadlineMs);
  }
}
