// Redis 8.0's commands that read or set fields and decide their lifetime in one step.

import type { Call } from "../../engine/call.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { entryOf } from "../../keyspace/database.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { ReplyError, wrongArity } from "../../protocol/errors.ts";
import type { Reply } from "../../protocol/reply.ts";
import type { HashValue } from "../../types/hash.ts";
import { NOWHERE, type Place } from "../../types/members/members.ts";
import { DEADLINE_FORMS, DEADLINE_SYNTAX, isDeadlineForm } from "../deadline.ts";
import {
  command,
  DeadlineChange,
  FIELDS_SYNTAX,
  FieldsRequest,
  parseAfterTypeCheck,
  propagateKeptDeadline,
  readFieldDeadlineMs,
  readOption,
  readPlainFields,
  updateHash,
  writeHash,
} from "./fields.ts";

const GET_OPTIONS = [...DEADLINE_FORMS, "persist"] as const;
const SET_OPTIONS = [...DEADLINE_FORMS, "fnx", "fxx", "keepttl"] as const;

const BAD_FIELD_COUNT = new ReplyError("ERR invalid number of fields");
const NO_TIME = new ReplyError("ERR missing expire time");
const TWO_CONDITIONS = new ReplyError("ERR Only one of FXX or FNX arguments can be specified");

/** The arguments of HGETEX or HSETEX. */
class LifetimeRequest extends FieldsRequest {
  condition: "fnx" | "fxx" | undefined = undefined;
  lifetime: number | "keepttl" | "persist" | undefined = undefined;

  constructor(
    call: Call,
    private readonly isSetting: boolean,
  ) {
    super();
    this.readFrom(call, 2);
  }

  protected readOption(call: Call, index: number): number {
    const option = readOption(call.args, index, this.isSetting ? SET_OPTIONS : GET_OPTIONS);
    if (option === "fnx" || option === "fxx") {
      if (this.condition) throw TWO_CONDITIONS;
      this.condition = option;
      return index;
    }
    if (this.lifetime !== undefined) {
      throw new ReplyError(
        `ERR Only one of EX, PX, EXAT, PXAT or ${this.isSetting ? "KEEPTTL" : "PERSIST"} arguments can be specified`,
      );
    }
    if (!isDeadlineForm(option)) this.lifetime = option;
    else if (++index === call.args.count) throw NO_TIME;
    else this.lifetime = readFieldDeadlineMs(call, index, option);
    return index;
  }

  protected readWordCount({ args, command }: Call, index: number): number {
    if (index === args.count) throw wrongArity(command.name);
    return args.integerBetween(index, 1, 2 ** 31 - 1, BAD_FIELD_COUNT) * (this.isSetting ? 2 : 1);
  }
}

const readGetRequest = (call: Call): LifetimeRequest => new LifetimeRequest(call, false);

/** Returns where the field is, even if it has expired. */
function replyWithField(reply: Reply, hash: HashValue | undefined, field: Bytes): Place {
  const place = hash?.placeOf(field) ?? NOWHERE;
  if (hash === undefined || place === NOWHERE || hash.isExpiredAt(place)) reply.null();
  else reply.bulk(hash.valueAt(place));
  return place;
}

export const hgetdel = command({
  name: "hgetdel",
  summary: "Returns the values of fields and deletes the fields.",
  since: "8.0.0",
  complexity: "O(N) for N fields",
  arguments: `key ${FIELDS_SYNTAX}`,
  arity: -5,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW access delete")],
  event: "hdel",
  run(call) {
    const { args, reply } = call;
    const first = parseAfterTypeCheck(call, readPlainFields);
    const hash = updateHash(call, first);
    let deleted = 0;
    reply.array(args.count - first);
    for (let index = first; index < args.count; index++) {
      const place = replyWithField(reply, hash, args.at(index));
      if (place === NOWHERE) continue;
      hash?.deleteAt(place, args.at(index));
      deleted++;
    }
    call.db.countChanges(deleted);
    if (deleted > 0 && call.isPropagating) call.propagate(["HDEL", args.at(1), ...args.slice(first)]);
  },
});

export const hgetex = command({
  name: "hgetex",
  summary: "Returns the values of fields, and sets or removes their deadlines.",
  since: "8.0.0",
  complexity: "O(N) for N fields",
  arguments: `key [${DEADLINE_SYNTAX} | PERSIST] ${FIELDS_SYNTAX}`,
  arity: -5,
  flags: ["write", "fast"],
  keys: [keyAt(1, "RW access update")],
  run(call) {
    const { args, reply } = call;
    const { first, end, lifetime } = parseAfterTypeCheck(call, readGetRequest);
    const hash = updateHash(call, first, end);
    const change =
      hash && lifetime !== undefined && lifetime !== "keepttl" ? new DeadlineChange(call, hash, lifetime) : undefined;
    reply.array(end - first);
    for (let index = first; index < end; index++) {
      const place = replyWithField(reply, hash, args.at(index));
      change?.apply(place, args.at(index));
    }
    change?.finish();
  },
});

export const hsetex = command({
  name: "hsetex",
  summary: "Sets fields and their deadlines, optionally only if all or none of them exist.",
  since: "8.0.0",
  complexity: "O(N) for N fields",
  arguments: `key [FNX | FXX] [${DEADLINE_SYNTAX} | KEEPTTL] FIELDS numfields field value [field value ...]`,
  arity: -6,
  flags: ["write", "denyoom", "fast"],
  keys: [keyAt(1, "RW update")],
  event: "hset",
  run(call) {
    const { args, db, reply } = call;
    const { first, end, condition, lifetime } = new LifetimeRequest(call, true);
    const hash = writeHash(call, first, end);
    for (let index = first; condition && index < end; index += 2) {
      if (hash.has(args.at(index)) !== (condition === "fxx")) return reply.integer(0);
    }
    reply.integer(1);
    if (call.isPropagating) call.propagate(["HSET", args.at(1), ...args.slice(first, end)]);
    const deadlineMs = typeof lifetime === "number" ? lifetime : undefined;
    for (let index = first; index < end; index += 2) {
      if (lifetime === "keepttl") hash.setKeepingDeadline(args.at(index), args.at(index + 1));
      else hash.set(args.at(index), args.at(index + 1), deadlineMs);
      if (lifetime === "keepttl" && call.isPropagating) propagateKeptDeadline(call, hash, args.at(index));
    }
    if (deadlineMs === undefined) return db.countChanges((end - first) >> 1);
    db.announce(entryOf(hash), "hset");
    const change = new DeadlineChange(call, hash, deadlineMs);
    for (let index = first; index < end; index += 2) change.apply(hash.placeOf(args.at(index)), args.at(index));
    change.finish();
  },
});
