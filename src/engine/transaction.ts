/*
 * The commands queued since MULTI. Their words are copied into one buffer.
 *
 *   request:  | number of words: 4 | hash: 4 | hasher's id: 4 | prefixed words |
 *
 * The hash is that of the second word, which is mostly a key that look-ahead has hashed already.
 */
import { ByteBuilder } from "../memory/builder.ts";
import { Bytes } from "../memory/bytes.ts";
import { prefixedSize, readPrefixed, writePrefixed } from "../memory/prefixed.ts";
import { Args } from "../protocol/args.ts";
import type { Command } from "./command.ts";

const HASH = 4;
const HASHER_ID = 8;
const HEADER_BYTES = 12;
/** About what a queued command costs on V8's heap, so that many tiny ones meet the limit too. */
const COMMAND_OVERHEAD_BYTES = 32;

export class Transaction {
  count = 0;
  /** The flags of all the queued commands, for gates that judge EXEC by them. */
  flags = 0;
  /** A command was refused while queueing, so EXEC must fail. */
  isDoomed = false;
  private readonly commands: Command[] = [];
  private readonly starts: number[] = [];
  private readonly words = new ByteBuilder();
  private readonly request = new Args([], 0, 0);

  get sizeBytes(): number {
    return this.words.length + this.count * COMMAND_OVERHEAD_BYTES;
  }

  /** Returns false, having added nothing, if it would grow beyond the limit. */
  add(command: Command, args: Args, limitBytes: number): boolean {
    const { words } = this;
    let sizeBytes = HEADER_BYTES;
    for (let index = 0; index < args.count; index++) sizeBytes += prefixedSize(args.at(index).length);
    if (this.sizeBytes + sizeBytes > limitBytes) return false;
    const start = words.reserve(sizeBytes);
    const { block } = words;
    block.view.setInt32(start, args.count, true);
    if (args.count > 1) {
      block.view.setInt32(start + HASH, args.at(1).hash, true);
      block.view.setInt32(start + HASHER_ID, args.at(1).hasherId, true);
    }
    let at = start + HEADER_BYTES;
    for (let index = 0; index < args.count; index++) at = writePrefixed(block, at, args.at(index));
    words.length = at;
    this.commands[this.count] = command;
    this.starts[this.count++] = start;
    return true;
  }

  commandAt(index: number): Command {
    return this.commands[index];
  }

  /** A view that is valid until the next is asked for. */
  requestAt(index: number): Args {
    const { request } = this;
    const { items } = request;
    const { block } = this.words;
    const start = this.starts[index];
    request.count = block.view.getInt32(start, true);
    while (items.length < request.count) items.push(new Bytes());
    for (let word = 0, at = start + HEADER_BYTES; word < request.count; word++)
      at = readPrefixed(block, at, items[word]).end;
    if (request.count > 1) {
      items[1].hash = block.view.getInt32(start + HASH, true);
      items[1].hasherId = block.view.getInt32(start + HASHER_ID, true);
    }
    return request;
  }

  /** Empties it for another use, keeping its memory. */
  clear(): void {
    this.count = this.flags = this.words.length = 0;
    this.isDoomed = false;
  }
}
