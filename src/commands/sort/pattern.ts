import type { Call } from "../../engine/call.ts";
import { equalBytes } from "../../memory/block.ts";
import { ByteBuilder } from "../../memory/builder.ts";
import { Bytes } from "../../memory/bytes.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { slotOfKey } from "../../structures/key-slot.ts";
import { Hash } from "../../types/hash.ts";
import { Str } from "../../types/string.ts";

const HAS_TAG = /^[^{]*\{[^}]+\}/;
const STAR = 0x2a;
const NUMBER_SIGN = 0x23;
const ARROW = Bytes.from("->");
const KEPT_KEY_BYTES = 64 * 1024;

/** Scratch, which spares each SORT a buffer for each pattern. */
const keyBuilder = new ByteBuilder();

/** The argument of BY or GET: "#" for the element, or "before*after" and "before*after->field" for what another key holds. */
export class Pattern {
  readonly isElement: boolean;
  /** Without a "*" it names no key. */
  readonly readsKeys: boolean;
  readonly before = new Bytes();
  private readonly after = new Bytes();
  private readonly field = new Bytes();
  private readonly key = new Bytes();

  constructor(pattern: Bytes) {
    const { block, start, length } = pattern;
    let star = 0;
    while (star < length && pattern.at(star) !== STAR) star++;
    this.isElement = length === 1 && pattern.at(0) === NUMBER_SIGN;
    this.readsKeys = star < length;
    if (!this.readsKeys) return;
    let arrow = star;
    while (arrow + ARROW.length < length && !equalBytes(block, start + arrow, ARROW.block, 0, ARROW.length)) arrow++;
    const hasField = arrow + ARROW.length < length;
    this.before.point(block, start, star);
    this.after.point(block, start + star + 1, (hasField ? arrow : length) - star - 1);
    if (hasField) this.field.point(block, start + arrow + 2, length - arrow - 2);
  }

  /** Closes every open key. The result is valid until the data changes, as the next look-up may make it. */
  lookUp(call: Call, element: Bytes): Bytes | undefined {
    if (!this.readsKeys) return this.isElement ? element : undefined;
    const { before, after, field } = this;
    call.closeKeys();
    keyBuilder.length = 0;
    keyBuilder.append(before.block, before.start, before.length);
    keyBuilder.append(element.block, element.start, element.length);
    if (after.length > 0) keyBuilder.append(after.block, after.start, after.length);
    const entry = call.db.use(this.key.point(keyBuilder.block, 0, keyBuilder.length));
    // The open entry's key keeps the memory for as long as it needs it.
    if (keyBuilder.capacity > KEPT_KEY_BYTES) keyBuilder.release();
    if (field.length > 0) return entry?.type === Hash ? entry.as(Hash).get(field) : undefined;
    return entry?.type === Str ? entry.as(Str).bytes : undefined;
  }
}

/** The keys that a pattern reads are not among the arguments, so no gate has seen them. This is their one check. */
export function checkPattern({ args, client, command, db }: Call, option: "BY" | "GET", pattern: Pattern): void {
  if (db.isSharded && pattern.readsKeys) {
    if (!HAS_TAG.test(pattern.before.toString()) || slotOfKey(pattern.before) !== slotOfKey(args.at(1))) {
      throw new ReplyError(
        `ERR ${option} option of SORT denied in Cluster mode when keys formed by the pattern may be in different slots.`,
      );
    }
  }
  const { user } = client;
  if (user && !client.isInternal && !user.isUnrestricted && !user.mayReadAnyKey(command, args)) {
    throw new ReplyError(`ERR ${option} option of SORT denied due to insufficient ACL permissions.`);
  }
}
