import { randomBytes } from "node:crypto";
import { duration, integer } from "./input.ts";
import { KeyNames, type Subject } from "./keys.ts";
import { type Link, linkTo, type RecipeClient } from "./link/index.ts";
import { CLOCK, Script } from "./script.ts";
import { type Verdict, verdictOf } from "./verdict.ts";

export interface SlidingWindowOptions {
  /** The most calls allowed in any span of `windowMs`. */
  limit: number;
  windowMs: number;
}

const CALL_ID_BYTES = 12;

// Each allowed call is a member of its own, so calls at the same instant all count, and a resent one counts once.
const TAKE = new Script(
  CLOCK,
  `
local calls = KEYS[1]
local call, limit, windowUs = ARGV[1], tonumber(ARGV[2]), ARGV[3] * 1000
local function leavesAtUs(rank) return redis.call('ZRANGE', calls, rank, rank, 'WITHSCORES')[2] + windowUs end
local function msUntil(atUs) return math.ceil((atUs - nowUs) / 1000) end
redis.call('ZREMRANGEBYSCORE', calls, '-inf', whole(nowUs - windowUs))
local used = redis.call('ZCARD', calls)
if used >= limit and not redis.call('ZSCORE', calls, call) then
  return {msUntil(leavesAtUs(whole(used - limit))), 0, msUntil(leavesAtUs(-1))}
end
used = used + redis.call('ZADD', calls, 'NX', whole(nowUs), call)
local emptyAtUs = leavesAtUs(-1)
redis.call('PEXPIREAT', calls, whole(math.ceil(emptyAtUs / 1000)))
return {0, math.max(0, limit - used), msUntil(emptyAtUs)}
`,
);

/**
 * Allows each subject at most `limit` calls in any span of `windowMs`.
 * @example const { allowed } = await new SlidingWindowLimiter(client, "login", { limit: 5, windowMs: 60_000 }).take(user);
 */
export class SlidingWindowLimiter {
  private readonly link: Link;
  private readonly names: KeyNames;
  private readonly limit: number;
  private readonly windowMs: number;

  constructor(client: RecipeClient, name: string, { limit, windowMs }: SlidingWindowOptions) {
    this.link = linkTo(client);
    this.names = new KeyNames("window", name);
    this.limit = integer("limit", limit, 1);
    this.windowMs = duration("windowMs", windowMs, 1);
  }

  /** Counts one call, unless it is refused. */
  async take(subject: Subject): Promise<Verdict> {
    const call = randomBytes(CALL_ID_BYTES).toString("base64");
    const reply = await TAKE.run(this.link, this.names.of(subject, "calls"), call, this.limit, this.windowMs);
    return verdictOf(this.limit, reply);
  }
}
