import type { Call } from "../../engine/call.ts";
import { type CommandDeclaration, family } from "../../engine/command.ts";
import type { Engine } from "../../engine/engine.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { entryOf } from "../../keyspace/database.ts";
import type { Entry } from "../../keyspace/entry.ts";
import { NO_DEADLINE } from "../../keyspace/layout.ts";
import { allocateBlock } from "../../memory/block.ts";
import { Bytes } from "../../memory/bytes.ts";
import { addInt64, type Int64 } from "../../memory/integers.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { DamageError, UnsupportedError } from "../../rdb/damage.ts";
import { VALUE_NOTE_AUX, versionOfType } from "../../rdb/format.ts";
import { RdbOutput } from "../../rdb/output.ts";
import { ValueTarget, type Workspace, writeWholeValue } from "../../types/codec.ts";
import { MAX_PACKING_BYTES } from "../../types/packing.ts";
import type { ValueType, View } from "../../types/value.ts";
import { inDialect, ReplicaDialect, rdbDialect } from "../rdb/dialect.ts";
import { hasValidFooter, isPortable, PayloadReader, writeFooter } from "../rdb/payload.ts";
import { UNKNOWN } from "../rdb/reader.ts";
import { rdbCompression } from "../settings.ts";

const command = family("generic", "keyspace");

export const BAD_FOOTER = new ReplyError("ERR DUMP payload version or checksum are wrong");
const BAD_DATA = new ReplyError("ERR Bad data format");
const BUSY_KEY = new ReplyError("BUSYKEY Target key name already exists.");

/** A buffer larger than this is not kept from one command to the next. */
const KEPT_BYTES = 1024 * 1024;

let keptOutput = new RdbOutput();

/** Valid until the next call. */
export function payloadOf(
  engine: Engine,
  entry: Entry,
  dialect = engine.config.get(rdbDialect),
  omitsLinks = false,
): Bytes {
  const { codec } = entry.type;
  const view = entry.view;
  const type = inDialect(codec.rdbType(view), dialect);
  const output = keptOutput;
  output.length = 0;
  output.omitsLinks = omitsLinks;
  output.compresses = engine.config.get(rdbCompression);
  writeWholeValue(codec, view, output.byte(type & 0xff), type);
  const note = codec.note?.(view);
  if (note !== undefined) output.aux(VALUE_NOTE_AUX, note);
  writeFooter(output, versionOfType(type));
  if (output.capacity > KEPT_BYTES) keptOutput = new RdbOutput();
  return new Bytes().point(output.block, 0, output.length);
}

const dump = command({
  name: "dump",
  summary: "Gives a key's value in the form that RESTORE takes.",
  since: "2.6.0",
  complexity: "O(N) for a value of N bytes",
  arguments: "key",
  arity: 2,
  flags: ["readonly"],
  isProportional: true,
  keys: [keyAt(1, "RO access")],
  tips: ["nondeterministic_output"],
  run(call) {
    const entry = call.db.use(call.args.at(1));
    call.noteWorkOnBytes(entry?.sizeBytes ?? 0);
    call.reply.bulkOrNull(entry && payloadOf(call.engine, entry, undefined, true));
  },
});

/** Builds a value under no key, so that a damaged payload changes nothing. */
class DraftBuilder extends ValueTarget {
  readonly workspace: Workspace;
  private entry: Entry | undefined;
  private readonly reader: PayloadReader;

  constructor(private readonly engine: Engine) {
    super();
    this.workspace = { block: allocateBlock(MAX_PACKING_BYTES), usedBytes: 0, fieldNames: engine.memory.fieldNames };
    this.reader = new PayloadReader(engine.catalog, this);
  }

  build(payload: Bytes): Entry {
    this.reader.read(payload);
    return this.entry as Entry;
  }

  open<V extends View>(type: ValueType<V>, length: number): V {
    const view = this.engine.keyspace.databases[0].draft(type);
    view.cell.resize(length);
    this.entry = entryOf(view);
    return view;
  }

  close(): void {
    const entry = this.entry as Entry;
    if (entry.isEmpty) throw new DamageError("an empty collection");
  }
}

/** A builder takes far longer to make than a small value does. */
class Builders {
  idle: DraftBuilder | undefined;
}

function draftOf(engine: Engine, payload: Bytes): Entry {
  if (!hasValidFooter(payload, engine.config)) throw BAD_FOOTER;
  const builders = engine.service(Builders);
  const builder = builders.idle ?? new DraftBuilder(engine);
  builders.idle = undefined;
  try {
    const draft = builder.build(payload);
    // It still views the payload's buffer, and holds the strings that it decompressed.
    if (Math.max(payload.block.bytes.length, draft.sizeBytes) <= KEPT_BYTES) builders.idle = builder;
    return draft;
  } catch (error) {
    if (error instanceof UnsupportedError) throw new ReplyError(`${BAD_DATA.message}: ${error.message}`);
    throw error instanceof DamageError ? BAD_DATA : error;
  }
}

interface RestoreOptions {
  replaces: boolean;
  isAbsolute: boolean;
  idleSeconds: number;
  frequency: number;
}

function readRestoreOptions(args: Args): RestoreOptions {
  const options = { replaces: false, isAbsolute: false, idleSeconds: UNKNOWN, frequency: UNKNOWN };
  for (let index = 4; index < args.count; index++) {
    const option = args.option(index, ["replace", "absttl", "idletime", "freq"]);
    if (option === "replace") options.replaces = true;
    else if (option === "absttl") options.isAbsolute = true;
    else if (option === "idletime" && options.frequency === UNKNOWN) {
      options.idleSeconds = args.integer(args.require(++index));
      if (options.idleSeconds < 0) throw new ReplyError("ERR Invalid IDLETIME value, must be >= 0");
    } else if (option === "freq" && options.idleSeconds === UNKNOWN) {
      options.frequency = args.integer(args.require(++index));
      if (options.frequency < 0 || options.frequency > 255) {
        throw new ReplyError("ERR Invalid FREQ value, must be >= 0 and <= 255");
      }
    } else throw SYNTAX_ERROR;
  }
  return options;
}

function readDeadline({ args, nowMs }: Call, isAbsolute: boolean): Int64 {
  const ttlMs = args.int64(2);
  if (ttlMs < 0) throw new ReplyError("ERR Invalid TTL value, must be >= 0");
  if (ttlMs === 0) return NO_DEADLINE;
  const deadlineMs = isAbsolute ? ttlMs : addInt64(ttlMs, nowMs);
  if (deadlineMs === undefined) throw new ReplyError("ERR invalid expire time in 'restore' command");
  return deadlineMs;
}

const restore: CommandDeclaration = {
  name: "restore",
  summary: "Makes a key from what DUMP gave.",
  since: "2.6.0",
  complexity: "O(N) for a value of N bytes",
  arguments: "key ttl serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]",
  arity: -4,
  flags: ["write", "denyoom"],
  keys: [keyAt(1, "OW update")],
  categories: ["dangerous"],
  event: "restore",
  run(call) {
    const { args, db, engine, reply } = call;
    const [key, payload] = [args.at(1), args.at(3)];
    const options = readRestoreOptions(args);
    if (!options.replaces && db.exists(key)) throw BUSY_KEY;
    const deadlineMs = readDeadline(call, options.isAbsolute);
    const draft = draftOf(engine, payload);
    if (deadlineMs !== NO_DEADLINE && engine.keyspace.hasPassed(deadlineMs)) {
      if (db.delete(key)) call.propagate(["DEL", key]);
    } else {
      const entry = db.moveIn(key, draft, deadlineMs);
      engine.keyspace.access.restore(entry, options.idleSeconds, options.frequency);
      // An older replica would refuse a newer server's payload, and go on without the key.
      const propagated =
        call.isPropagating && !isPortable(payload)
          ? payloadOf(engine, entry, engine.service(ReplicaDialect).dialect)
          : payload;
      call.propagate(["RESTORE", key, deadlineMs === NO_DEADLINE ? 0 : deadlineMs, propagated, "REPLACE", "ABSTTL"]);
    }
    reply.ok();
  },
};

const restoreAsking: CommandDeclaration = {
  ...restore,
  name: "restore-asking",
  summary: "RESTORE for a key whose cluster slot is being imported.",
  since: "3.0.0",
  complexity: "O(N) for a value of N bytes",
  flags: ["write", "denyoom", "asking"],
};

export const dumpCommands = [dump, command(restore), command(restoreAsking)];
