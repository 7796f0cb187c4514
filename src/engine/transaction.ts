/*
 * The commands queued since MULTI. Their words are copied into one buffer.
 *
 *   request:  | number of words: 4 | prefixed words |
 */
import { ByteBuilder } from "../memory/builder.ts";
import { Bytes } from "../memory/bytes.ts";
import { prefixedSize, readPrefixed, writePrefixed } from "../memory/prefixed.ts";
import { Args } from "../protocol/args.ts";
import type { Command } from "./command.ts";

const COUNT_BYTES = 4;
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

  add(command: Command, args: Args): void {
    const { words } = this;
    let sizeBytes = COUNT_BYTES;
    for (let index = 0; index < args.count; index++) sizeBytes += prefixedSize(args.at(index).length);
    const start = words.reserve(sizeBytes);
    const { block } = words;
    block.view.setInt32(start, args.count, true);
    let at = start + COUNT_BYTES;
    for (let index = 0; index < args.count; index++) at = writePrefixed(block, at, args.at(index));
    words.length = at;
    this.commands[this.count] = command;
    this.starts[this.count++] = start;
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
    for (let word = 0, at = start + COUNT_BYTES; word < request.count; word++)
      at = readPrefixed(block, at, items[word]).end;
    return request;
  }

  /** Empties it for another use, keeping its memory. */
  clear(): void {
    this.count = this.flags = this.words.length = 0;
    this.isDoomed = false;
  }
}
