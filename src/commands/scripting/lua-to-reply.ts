import type { Call } from "../../engine/call.ts";
import { LuaTable, type LuaValue, toInt64, untilZeroByte } from "../../lua/index.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { oneLine, type Protocol } from "../../protocol/reply.ts";
import { isCounted, trimLineBreaks } from "./errors.ts";

const MAX_DEPTH = 1000;
/** A few tables that refer to each other can stand for an endless reply. */
const MAX_REPLY_BYTES = 1024 * 1024 * 1024;
const MAX_TABLES = 20_000_000;
const VERBATIM_FORMAT_LENGTH = 3;

/** Writes an error as the reply of a script, or as part of it. */
export function writeScriptError({ engine, reply, command }: Call, message: string, wasCounted: boolean): void {
  const text = trimLineBreaks(message);
  if (wasCounted) reply.error(text);
  else engine.dispatcher.writeError(reply, text);
  engine.statistics.failedCalls[command.id]++;
}

/** Writes what a script returned. `protocol` is the one that the script chose with `redis.setresp`. */
export function writeValue(call: Call, value: LuaValue, protocol: Protocol): void {
  const { reply } = call;
  if (typeof value === "string") reply.text(value);
  else if (typeof value === "number") {
    const integer = Math.trunc(value) + 0;
    reply.integer(Number.isSafeInteger(integer) ? integer : toInt64(value));
  } else if (value instanceof LuaTable) new TableWriter(call, protocol).write(value, 0);
  else if (typeof value === "boolean" && protocol === 3) reply.boolean(value);
  else if (value === true) reply.integer(1);
  else reply.null();
}

class TableWriter {
  private tableCount = 0;

  constructor(
    private readonly call: Call,
    private readonly protocol: Protocol,
  ) {}

  write(value: LuaValue, depth: number): void {
    const { call } = this;
    if (call.reply.length > MAX_REPLY_BYTES || this.tableCount > MAX_TABLES) {
      throw new ReplyError("ERR the script's reply is too large");
    }
    if (!(value instanceof LuaTable)) return writeValue(call, value, this.protocol);
    this.tableCount++;
    if (depth >= MAX_DEPTH) return call.reply.error("ERR reached lua stack limit");
    if (value.hashKeys.length > 0 && (this.writeScalar(value) || this.writeCollection(value, depth + 1))) return;
    const { items } = value;
    let count = 0;
    while (count < items.length && items[count] !== undefined) count++;
    call.reply.array(count);
    for (let at = 0; at < count; at++) this.write(items[at], depth + 1);
  }

  /** Returns false unless the table stands for one of the types that Lua lacks. */
  private writeScalar(table: LuaTable): boolean {
    const { reply } = this.call;
    const error = table.field("err");
    const status = table.field("ok");
    if (typeof error === "string") writeScriptError(this.call, untilZeroByte(error), isCounted(table));
    else if (status === "OK") reply.ok();
    else if (typeof status === "string") reply.status(oneLine(untilZeroByte(status)));
    else {
      const [double, digits, verbatim] = ["double", "big_number", "verbatim_string"].map((name) => table.field(name));
      const [format, text] = verbatim instanceof LuaTable ? [verbatim.field("format"), verbatim.field("string")] : [];
      if (typeof double === "number") reply.double(double);
      else if (typeof digits === "string") reply.bigNumber(oneLine(digits));
      else if (typeof format !== "string" || typeof text !== "string") return false;
      else reply.verbatim(text, untilZeroByte(format).padEnd(VERBATIM_FORMAT_LENGTH).slice(0, VERBATIM_FORMAT_LENGTH));
    }
    return true;
  }

  private writeCollection(table: LuaTable, depth: number): boolean {
    const map = table.field("map");
    const members = map instanceof LuaTable ? map : table.field("set");
    if (!(members instanceof LuaTable)) return false;
    let count = 0;
    for (let cursor = members.advance(0); cursor !== 0; cursor = members.advance(cursor)) count++;
    if (members === map) this.call.reply.map(count);
    else this.call.reply.set(count);
    for (let cursor = members.advance(0); cursor !== 0; cursor = members.advance(cursor)) {
      this.write(members.keyAt(cursor), depth);
      if (members === map) this.write(members.valueAt(cursor), depth);
    }
    return true;
  }
}
