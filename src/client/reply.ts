import type { Bytes } from "./text.ts";

/**
 * A bulk string is a Buffer. A status is a string, and so is an integer, which keeps all 64 bits.
 * The rest come with RESP3: a number is a double, and a bigint a big number.
 */
export type Reply = Buffer | string | Error | null | Reply[] | number | bigint | boolean | Verbatim | Map<Reply, Reply>;

/** Text for people, such as a report. */
export class Verbatim {
  constructor(readonly bytes: Buffer) {}
}

export function isInteger(reply: Reply): boolean {
  return typeof reply === "string" && /^-?(0|[1-9]\d*)$/.test(reply);
}

/** The bytes of a reply that is not a collection. */
export function bytesOf(reply: Reply | undefined): Bytes {
  if (Buffer.isBuffer(reply)) return reply.toString("latin1");
  if (reply instanceof Verbatim) return bytesOf(reply.bytes);
  if (typeof reply === "number") return String(reply).replace("Infinity", "inf").replace("NaN", "nan");
  return Buffer.from(reply instanceof Error ? reply.message : String(reply ?? "")).toString("latin1");
}

export function itemsOf(reply: Reply | undefined): Reply[] {
  if (reply instanceof Map) return [...reply].flat();
  return Array.isArray(reply) ? reply : [];
}

/** Reads a map, or the flat array that stands for one in RESP2. */
export function fieldsOf(reply: Reply | undefined): Map<Bytes, Reply> {
  const items = itemsOf(reply);
  const fields = new Map<Bytes, Reply>();
  for (let i = 0; i + 1 < items.length; i += 2) fields.set(bytesOf(items[i]), items[i + 1] as Reply);
  return fields;
}
