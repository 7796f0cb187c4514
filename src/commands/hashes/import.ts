// HIMPORT: a connection names a list of fields once, and then sends only each hash's values.

import type { Call } from "../../engine/call.ts";
import type { Client } from "../../engine/client.ts";
import type { Engine } from "../../engine/engine.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { entryOf } from "../../keyspace/database.ts";
import { NO_DEADLINE } from "../../keyspace/layout.ts";
import type { Bytes } from "../../memory/bytes.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { Hash } from "../../types/hash.ts";
import { command } from "./fields.ts";

const DUPLICATE_FIELD = new ReplyError("ERR duplicate field name in fieldset");
const NO_FIELDSET = new ReplyError("ERR no such fieldset");
const WRONG_VALUE_COUNT = new ReplyError("ERR value count does not match fieldset field count");
const TOO_LARGE = new ReplyError("ERR the fieldsets of one connection may take at most 64 MB");

/** Fieldsets are objects on V8's heap, which `maxmemory` does not bound. */
const MAX_BYTES_PER_CLIENT = 64 * 1024 * 1024;
const FIELD_OBJECT_BYTES = 128;
const TIPS = ["request_policy:all_shards"];

interface Fieldset {
  /** In the order in which Redis lists the fields of an imported hash: shortest first, then by their bytes. */
  readonly fields: readonly { readonly name: Bytes; readonly position: number }[];
  readonly sizeBytes: number;
}

class ClientFieldsets {
  readonly byName = new Map<string, Fieldset>();
  private sizeBytes = 0;

  prepare(name: string, args: Args, first: number): void {
    const sizeBytes = args.sizeBytes + args.count * FIELD_OBJECT_BYTES;
    if (this.sizeBytes - (this.byName.get(name)?.sizeBytes ?? 0) + sizeBytes > MAX_BYTES_PER_CLIENT) throw TOO_LARGE;
    const fields = args
      .copy()
      .slice(first)
      .map((field, position) => ({ name: field, position }));
    fields.sort((a, b) => a.name.length - b.name.length || a.name.compare(b.name));
    if (fields.some((field, at) => at > 0 && field.name.equals(fields[at - 1].name))) throw DUPLICATE_FIELD;
    this.discard(name);
    this.byName.set(name, { fields, sizeBytes });
    this.sizeBytes += sizeBytes;
  }

  discard(name: string): boolean {
    this.sizeBytes -= this.byName.get(name)?.sizeBytes ?? 0;
    return this.byName.delete(name);
  }
}

class Fieldsets {
  readonly byClient = new Map<Client, ClientFieldsets>();

  constructor({ hooks }: Engine) {
    hooks.clientReset.add((client) => void this.byClient.delete(client));
  }
}

function fieldsetsOf({ client, engine }: Call): ClientFieldsets {
  const { byClient } = engine.service(Fieldsets);
  const known = byClient.get(client);
  if (known) return known;
  const fieldsets = new ClientFieldsets();
  byClient.set(client, fieldsets);
  return fieldsets;
}

export const prepare = command({
  name: "himport|prepare",
  summary: "Names a list of fields, for this connection's HIMPORT SET.",
  since: "8.10.0",
  complexity: "O(N*log N) for N fields",
  arguments: "fieldset-name field [field ...]",
  arity: -4,
  flags: ["denyoom"],
  tips: TIPS,
  run(call) {
    fieldsetsOf(call).prepare(call.args.text(2), call.args, 3);
    call.reply.ok();
  },
});

export const set = command({
  name: "himport|set",
  summary: "Replaces a hash by one with a prepared list of fields and these values.",
  since: "8.10.0",
  complexity: "O(N) for N fields",
  arguments: "key fieldset-name value [value ...]",
  arity: -5,
  flags: ["write", "denyoom"],
  keys: [keyAt(2, "OW update")],
  event: "hset",
  run(call) {
    const { args, db, reply } = call;
    const key = args.at(2);
    const isReplacing = db.read(key, Hash) !== undefined;
    const fields = fieldsetsOf(call).byName.get(args.text(3))?.fields;
    if (!fields) throw NO_FIELDSET;
    if (fields.length !== args.count - 4) throw WRONG_VALUE_COUNT;
    const hash = isReplacing ? db.draft(Hash) : db.write(key, Hash);
    for (const { name, position } of fields) hash.set(name, args.at(4 + position));
    if (isReplacing) db.moveIn(key, entryOf(hash), NO_DEADLINE);
    reply.ok();
    if (!call.isPropagating) return;
    if (isReplacing) call.propagate(["DEL", key]);
    call.propagate(["HSET", key, ...fields.flatMap(({ name, position }) => [name, args.at(4 + position)])]);
  },
});

export const discard = command({
  name: "himport|discard",
  summary: "Forgets one of this connection's lists of fields.",
  since: "8.10.0",
  complexity: "O(1)",
  arguments: "fieldset-name",
  arity: 3,
  flags: [],
  tips: TIPS,
  run: (call) => call.reply.flag(fieldsetsOf(call).discard(call.args.text(2))),
});

export const discardall = command({
  name: "himport|discardall",
  summary: "Forgets all of this connection's lists of fields, and counts them.",
  since: "8.10.0",
  complexity: "O(1)",
  arity: 2,
  flags: [],
  tips: TIPS,
  run(call) {
    call.reply.integer(fieldsetsOf(call).byName.size);
    call.engine.service(Fieldsets).byClient.delete(call.client);
  },
});
