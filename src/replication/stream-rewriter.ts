import { newNamesOf } from "../commands/server/renaming.ts";
import type { Engine } from "../engine/engine.ts";
import type { Block } from "../memory/block.ts";
import type { Args } from "../protocol/args.ts";
import { Reply } from "../protocol/reply.ts";
import { ParserState, RequestParser } from "../protocol/request-parser.ts";

/** Rewrites propagated commands for another server. As in Redis, they go under the names that rename-command gave. */
export class StreamRewriter {
  private readonly newNames: ReadonlyMap<string, string>;
  private readonly parser = new RequestParser();

  constructor(engine: Engine) {
    this.newNames = newNamesOf(engine);
    this.parser.maxBulkBytes = 2 ** 31 - 2;
  }

  get renames(): boolean {
    return this.newNames.size > 0;
  }

  /** Gives those of these whole commands that `keeps` accepts. */
  rewrite(block: Block, length: number, keeps: (args: Args) => boolean = () => true): Reply {
    const { parser } = this;
    const output = new Reply();
    for (let start = 0; start < length; ) {
      parser.parse(block, start, length, new ParserState());
      if (parser.count === 0) throw new Error("propagation gave a part of a command");
      for (let index = 0; index < parser.count; start = parser.ends[index++]) {
        const args = parser.requests[index];
        if (!keeps(args)) continue;
        const name = this.renames ? this.newNames.get(args.text(0).toLowerCase()) : undefined;
        if (name === undefined) output.append(block, start, parser.ends[index] - start);
        else {
          output.array(args.count);
          output.text(name);
          for (let at = 1; at < args.count; at++) output.bulk(args.at(at));
        }
      }
    }
    return output;
  }
}
