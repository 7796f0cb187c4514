import { family } from "../../engine/command.ts";
import type { DebugCommand } from "../../engine/feature.ts";
import { NO_DEADLINE } from "../../keyspace/layout.ts";
import { Bytes } from "../../memory/bytes.ts";
import { NO_SUCH_KEY, NOT_POSITIVE, ReplyError } from "../../protocol/errors.ts";
import { Str } from "../../types/string.ts";
import { ADMIN_FLAGS } from "../traits.ts";
import { digest, digestValue } from "./debug-digest.ts";
import { protocol } from "./debug-protocol.ts";
import { enableDebugCommand, isOpenTo } from "./protection.ts";

const CLOSED = new ReplyError(
  'ERR DEBUG command not allowed. If the enable-debug-command option is set to "local", you can run it from a local connection, otherwise you need to set this option in the configuration file, and then restart the server.',
);

export const debug = family("server")({
  name: "debug",
  summary: "Helps to test the server. It is closed unless `enable-debug-command` opens it.",
  since: "1.0.0",
  complexity: "Depends on the subcommand",
  arguments: "subcommand [arg [arg ...]]",
  arity: -2,
  flags: ADMIN_FLAGS,
  run(call) {
    const { args, client, engine } = call;
    if (!isOpenTo(client, enableDebugCommand)) throw CLOSED;
    const found = engine.catalog.debugCommands.find(({ name }) => args.is(1, name));
    if (found && (found.arity > 0 ? args.count === found.arity : args.count >= -found.arity)) return found.run(call);
    const name = args.text(1).slice(0, 128);
    throw new ReplyError(`ERR unknown subcommand or wrong number of arguments for '${name}'. Try DEBUG HELP.`);
  },
});

const help: DebugCommand = {
  name: "help",
  summary: "Prints this help.",
  arity: 2,
  run({ engine, reply }) {
    const { debugCommands } = engine.catalog;
    reply.array(1 + debugCommands.length * 2);
    reply.status("DEBUG <subcommand> [<arg> [value] [opt] ...]. Subcommands are:");
    for (const each of debugCommands) {
      reply.status(`${each.name.toUpperCase()} ${each.arguments ?? ""}`.trim());
      reply.status(`    ${each.summary}`);
    }
  },
};

const sleep: DebugCommand = {
  name: "sleep",
  summary: "Stops the whole server for a time.",
  arguments: "seconds",
  arity: 3,
  run({ args, engine, reply }) {
    engine.host.sleep(args.float(2) * 1000);
    reply.ok();
  },
};

const setActiveExpire: DebugCommand = {
  name: "set-active-expire",
  summary: "With 0, expired keys stay until they are looked up.",
  arguments: "<0 | 1>",
  arity: 3,
  run({ args, engine, reply }) {
    engine.keyspace.expiresActively = args.integer(2) !== 0;
    reply.ok();
  },
};

const populate: DebugCommand = {
  name: "populate",
  summary: "Makes the strings key:0, key:1 and so on, where they are missing. They are not propagated.",
  arguments: "count [prefix [size]]",
  arity: -3,
  run(call) {
    const { args, db, engine, reply } = call;
    const count = args.integerBetween(2, 0, 2 ** 53, NOT_POSITIVE);
    const prefix = args.count > 3 ? args.text(3) : "key";
    const size = args.count > 4 ? args.integerBetween(4, 0, engine.networking.maxBulkBytes) : 0;
    for (let index = 0; index < count; index++) {
      const key = Bytes.from(`${prefix}:${index}`);
      if (db.peekType(key)) continue;
      const value = `value:${index}`;
      db.replace(key, Str, 0, NO_DEADLINE).set(Bytes.from(size > 0 ? value.padEnd(size, "\0").slice(0, size) : value));
      call.closeKeys();
    }
    reply.ok();
  },
};

const object: DebugCommand = {
  name: "object",
  summary: "Describes how a key is stored.",
  arguments: "key",
  arity: 3,
  run({ args, db, reply }) {
    const entry = db.find(args.at(2));
    if (!entry) throw NO_SUCH_KEY;
    const { type, ref, clock, sizeBytes } = entry;
    const place = `Value at:0x${(ref >>> 0).toString(16)} refcount:1 encoding:${type.encoding(entry.as(type))}`;
    reply.status(
      `${place} size:${sizeBytes} lru:${clock} lru_seconds_idle:${entry.db.keyspace.access.idleSeconds(entry)}`,
    );
  },
};

const log: DebugCommand = {
  name: "log",
  summary: "Writes a message to the server's log.",
  arguments: "message",
  arity: 3,
  run({ args, engine, reply }) {
    engine.host.log("warning", `DEBUG LOG: ${args.at(2).asBuffer().toString()}`);
    reply.ok();
  },
};

const error: DebugCommand = {
  name: "error",
  summary: "Replies with this error.",
  arguments: "message",
  arity: 3,
  run({ args }) {
    throw new ReplyError(args.text(2));
  },
};

export const debugCommands = [
  digest,
  digestValue,
  error,
  help,
  log,
  object,
  populate,
  protocol,
  setActiveExpire,
  sleep,
];
