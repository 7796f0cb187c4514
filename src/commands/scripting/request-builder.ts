import type { LuaValue } from "../../lua/index.ts";
import { ByteBuilder } from "../../memory/builder.ts";
import { Bytes } from "../../memory/bytes.ts";
import { formatDouble } from "../../memory/doubles.ts";
import { MAX_INTEGER_CHARS, writeInteger } from "../../memory/integers.ts";
import { Args } from "../../protocol/args.ts";

export const KEPT_BUFFER_BYTES = 256 * 1024;

/** Turns the arguments of `redis.call` into a request, in memory that the next one reuses. */
export class RequestBuilder {
  private readonly bytes = new ByteBuilder();
  private readonly args = new Args([], 0, 0);

  /** Undefined if a value is neither a string nor a number. */
  build(values: LuaValue[]): Args | undefined {
    const { bytes, args } = this;
    bytes.length = 0;
    for (let index = 0; index < values.length; index++) {
      const value = values[index];
      const start = bytes.length;
      if (typeof value === "string") bytes.appendText(value);
      else if (typeof value !== "number") return undefined;
      else if (Number.isSafeInteger(value)) {
        bytes.reserve(MAX_INTEGER_CHARS);
        bytes.length = writeInteger(bytes.block, start, value + 0);
      } else bytes.appendText(formatDouble(value));
      if (index === args.items.length) args.items.push(new Bytes());
      // When the buffer grows, earlier words stay in the old block, which still holds them.
      args.items[index].point(bytes.block, start, bytes.length - start);
    }
    args.count = values.length;
    return args;
  }

  /** Lets go of the memory that a large request needed. */
  shrink(): void {
    if (this.bytes.capacity <= KEPT_BUFFER_BYTES) return;
    this.bytes.release();
    this.args.items = [];
  }
}
