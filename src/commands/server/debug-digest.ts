// The digests equal Redis's, so that a copy can be checked against its source.
import { sha1 } from "@noble/hashes/legacy.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import type { Call } from "../../engine/call.ts";
import type { DebugCommand } from "../../engine/feature.ts";
import type { Database } from "../../keyspace/database.ts";
import type { Entry } from "../../keyspace/entry.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { plainBytes } from "../../memory/plain-bytes.ts";
import { RdbOutput } from "../../rdb/output.ts";
import { writeWholeValue } from "../../types/codec.ts";
import type { Digest } from "../../types/value.ts";

const KEYS_A_STEP = 1024;

const bigEndian = (smallNumber: number): string => String.fromCharCode(0, 0, smallNumber >> 8, smallNumber & 0xff);

class Sha1Digest implements Digest {
  bytes = new Uint8Array(20);

  xor(data: Bytes | string): this {
    return this.xorBuffer(typeof data === "string" ? Buffer.from(data, "latin1") : data.asBuffer());
  }

  chain(data: Bytes | string): this {
    this.bytes = sha1(this.xor(data).bytes);
    return this;
  }

  xorPart(fill: (part: Sha1Digest) => unknown): this {
    const part = new Sha1Digest();
    fill(part);
    return this.xorBuffer(part.bytes);
  }

  addValue({ type, view, hasDeadline }: Entry): this {
    this.chain(bigEndian(type.digestCode));
    if (type.digest) type.digest(view, this);
    else {
      const output = new RdbOutput();
      output.compresses = false;
      writeWholeValue(type.codec, view, output, type.codec.rdbType(view));
      this.bytes = sha1(this.xorBuffer(output.block.bytes.subarray(0, output.length)).bytes);
    }
    return hasDeadline ? this.xor("!!expire!!") : this;
  }

  private xorBuffer(data: Uint8Array): this {
    sha1(plainBytes(data)).forEach((byte, at) => {
      this.bytes[at] ^= byte;
    });
    return this;
  }
}

function addDatabase(total: Sha1Digest, db: Database): void {
  const add = (entry: Entry): unknown => total.xorPart((part) => part.chain(entry.key).addValue(entry));
  total.chain(bigEndian(db.index));
  for (let cursor = db.scan(0, KEYS_A_STEP, add); cursor !== 0; ) cursor = db.scan(cursor, KEYS_A_STEP, add);
}

function digestOfKey(call: Call, key: Bytes): string {
  const digest = new Sha1Digest();
  const entry = call.db.peek(key);
  return bytesToHex((entry ? digest.addValue(entry) : digest).bytes);
}

export const digest: DebugCommand = {
  name: "digest",
  summary: "Returns a digest of all the data.",
  arity: 2,
  run({ engine, reply }) {
    const total = new Sha1Digest();
    for (const db of engine.keyspace.databases) if (db.size > 0) addDatabase(total, db);
    reply.status(bytesToHex(total.bytes));
  },
};

export const digestValue: DebugCommand = {
  name: "digest-value",
  summary: "Returns a digest of each key's value.",
  arguments: "[key [key ...]]",
  arity: -2,
  run(call) {
    const { args, reply } = call;
    reply.array(args.count - 2);
    for (let index = 2; index < args.count; index++) reply.status(digestOfKey(call, args.at(index)));
  },
};
