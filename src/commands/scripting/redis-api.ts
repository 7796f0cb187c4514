// The `redis` table that scripts see, also named `server`.
import type { Engine } from "../../engine/engine.ts";
import type { LogLevel } from "../../engine/host.ts";
import { createPcall, LuaTable, type LuaValue, NO_VALUES, type Result, toNumber, toText } from "../../lua/index.ts";
import { REDIS_VERSION } from "../../version.ts";
import { errorTable, raiseError, unwrapError } from "./errors.ts";
import type { Session } from "./session.ts";
import { sha1Hex } from "./strings.ts";

const LOG_LEVELS: LogLevel[] = ["debug", "verbose", "notice", "warning"];
const Propagation = { REPL_NONE: 0, REPL_AOF: 1, REPL_SLAVE: 2, REPL_REPLICA: 2, REPL_ALL: 3 } as const;
const MAX_LOGGED_BYTES = 1024;

/** Keeps a script from forging log lines or driving a terminal. */
function printable(text: string): string {
  return Buffer.from(text.slice(0, MAX_LOGGED_BYTES), "latin1")
    .toString()
    .replace(/\p{Cc}/gu, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

/** The members that a library also has while it loads. */
export function basicMembers(engine: Engine): Record<string, LuaValue> {
  return {
    log(level, ...parts) {
      if (parts.length === 0) raiseError("redis.log() requires two arguments or more.");
      const rank = toNumber(level) ?? raiseError("First argument must be a number (log level).");
      const texts = parts.flatMap((part) => toText(part)?.slice(0, MAX_LOGGED_BYTES) ?? []);
      engine.host.log(LOG_LEVELS[Math.trunc(rank)] ?? raiseError("Invalid log level."), printable(texts.join(" ")));
      return NO_VALUES;
    },
    ...Object.fromEntries(LOG_LEVELS.map((level, rank) => [`LOG_${level.toUpperCase()}`, rank])),
    REDIS_VERSION,
    REDIS_VERSION_NUM: REDIS_VERSION.split(".").reduce((number, part) => number * 256 + Number(part), 0),
  };
}

function onlyInteger(values: LuaValue[], functionName: string): number {
  if (values.length !== 1) raiseError(`redis.${functionName}() requires one argument.`);
  return Math.trunc(toNumber(values[0]) ?? 0);
}

function fromOnlyString(values: LuaValue[], make: (text: string) => LuaTable): Result {
  const [text] = values;
  return values.length === 1 && typeof text === "string"
    ? make(text)
    : errorTable("ERR wrong number or type of arguments");
}

/** The globals that scripts have beyond Lua's own. */
export function redisGlobals(
  engine: Engine,
  session: Session,
  extras: Record<string, LuaValue>,
): Record<string, LuaValue> {
  const redis = LuaTable.readonlyOf({
    call: (...values) => session.send(values, true),
    pcall: (...values) => session.send(values, false),
    error_reply: (...values) => fromOnlyString(values, (text) => errorTable(text.replace(/^-/, ""))),
    status_reply: (...values) => fromOnlyString(values, (ok) => LuaTable.of({ ok })),
    sha1hex: (...values) =>
      values.length === 1 ? sha1Hex(toText(values[0]) ?? "") : raiseError("wrong number of arguments"),
    acl_check_cmd: (...values) => session.isPermitted(values),
    setresp(...values) {
      const protocol = onlyInteger(values, "setresp");
      session.reply.protocol = protocol === 2 || protocol === 3 ? protocol : raiseError("RESP version must be 2 or 3.");
      return NO_VALUES;
    },
    set_repl(...values) {
      const targets = onlyInteger(values, "set_repl");
      if (!(targets >= Propagation.REPL_NONE && targets <= Propagation.REPL_ALL)) {
        raiseError("Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.");
      }
      session.audience = targets;
      return NO_VALUES;
    },
    ...Propagation,
    ...basicMembers(engine),
    ...extras,
  });
  return { redis, server: redis, pcall: createPcall(unwrapError) };
}

/** Members that EVAL has and functions lack. Outside its debugger, Redis's do no more than these. */
export const EVAL_MEMBERS: Record<string, LuaValue> = {
  replicate_commands: () => true,
  breakpoint: () => false,
  debug: () => NO_VALUES,
};
