import { createHash } from "node:crypto";
import { messageOf } from "./errors.ts";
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
    const texts = args.map(String);
    const reply = await link.driver.evaluate("evalsha", this.sha, keys, texts).catch((error: unknown) => {
      if (!messageOf(error).startsWith("NOSCRIPT")) throw error;
      return link.driver.evaluate("eval", this.source, keys, texts);
    });
    return (reply as unknown[]).map(String);
  }

  /** Runs a script that replies `{1}` or `{0}`. */
  async succeeds(link: Link, keys: string[], ...args: (string | number)[]): Promise<boolean> {
    return (await this.run(link, keys, ...args))[0] === "1";
  }
}
