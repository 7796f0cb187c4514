import { createHash } from "node:crypto";
import { messageOf } from "./errors.ts";
import type { Argument } from "./link/driver.ts";
import type { Link } from "./link/index.ts";

/** Lua that reads the server's clock. `whole` prints a large number without an exponent. */
export const CLOCK = `
local time = redis.call('TIME')
local nowUs = time[1] * 1000000 + time[2]
local nowMs = math.floor(nowUs / 1000)
local function whole(number) return string.format('%.0f', number) end
`;

/** A Lua script that replies with a flat array of strings and integers, which every client and protocol reads alike. */
export class Script {
  private readonly source: string;
  private readonly sha: string;

  constructor(...parts: string[]) {
    this.source = parts.join("");
    this.sha = createHash("sha1").update(this.source).digest("hex");
  }

  async run(link: Link, keys: string[], ...args: (string | number)[]): Promise<string[]> {
    return ((await this.evaluate(link, keys, args.map(String))) as unknown[]).map(String);
  }

  /** Gives the reply as the client reads it. */
  evaluate({ driver }: Link, keys: string[], args: Argument[]): Promise<unknown> {
    return driver.evaluate("evalsha", this.sha, keys, args).catch((error: unknown) => {
      if (!messageOf(error).startsWith("NOSCRIPT")) throw error;
      return driver.evaluate("eval", this.source, keys, args);
    });
  }

  /** Runs a script that replies `{1}` or `{0}`. */
  async succeeds(link: Link, keys: string[], ...args: (string | number)[]): Promise<boolean> {
    return (await this.run(link, keys, ...args))[0] === "1";
  }
}
