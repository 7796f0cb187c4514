import { duration, integer } from "./input.ts";
import { KeyNames, type Subject } from "./keys.ts";
import { type Link, linkTo, type RecipeClient } from "./link/index.ts";
import { CLOCK, Script } from "./script.ts";
import { type Verdict, verdictOf } from "./verdict.ts";

/** The arguments of CL.THROTTLE, with the period in milliseconds. */
export interface FunnelOptions {
  /** An empty funnel takes `maxBurst + 1` units at once. */
  maxBurst: number;
  /** `count` units drain in each `periodMs`, evenly. */
  count: number;
  periodMs: number;
}

// CL.THROTTLE stores the nanosecond at which the funnel will be empty, which Lua's doubles cannot hold.
// A level and the time of its reading say the same. `slack` absorbs the rounding of the level.
const TAKE = new Script(
  CLOCK,
  `
local funnel = KEYS[1]
local capacity, count, periodMs, cost = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local slack = 1e-12
local function drainMs(units) return math.max(0, math.ceil((units - slack) * periodMs / count)) end
local level = 0
local stored = redis.call('HMGET', funnel, 'level', 'atUs')
if stored[1] then level = math.max(0, stored[1] - (nowUs - stored[2]) * count / (periodMs * 1000)) end
local retryAfterMs = cost > capacity and -1 or drainMs(level - (capacity - cost))
if retryAfterMs == 0 and cost > 0 then
  level = level + cost
  redis.call('HSET', funnel, 'level', string.format('%.17g', level), 'atUs', whole(nowUs))
  redis.call('PEXPIREAT', funnel, whole(nowMs + 1 + drainMs(level)))
end
return {retryAfterMs, math.max(0, math.floor(capacity - level + slack)), drainMs(level)}
`,
);

/**
 * Allows each subject a burst and then a steady rate, by the rule of CL.THROTTLE (GCRA).
 * @example await new FunnelLimiter(client, "api", { maxBurst: 15, count: 30, periodMs: 60_000 }).take(user);
 */
export class FunnelLimiter {
  private readonly link: Link;
  private readonly names: KeyNames;
  private readonly capacity: number;
  private readonly count: number;
  private readonly periodMs: number;

  constructor(client: RecipeClient, name: string, { maxBurst, count, periodMs }: FunnelOptions) {
    this.link = linkTo(client);
    this.names = new KeyNames("funnel", name);
    this.capacity = integer("maxBurst", maxBurst, 0) + 1;
    this.count = integer("count", count, 1);
    this.periodMs = duration("periodMs", periodMs, 1);
    duration("The milliseconds that a full funnel takes to drain", Math.ceil((this.capacity * periodMs) / count), 1);
  }

  /** Pours `cost` units in if they all fit. A cost of 0 only looks. */
  async take(subject: Subject, cost: number = 1): Promise<Verdict> {
    const { link, names, capacity, count, periodMs } = this;
    const reply = await TAKE.run(link, names.of(subject, "level"), capacity, count, periodMs, integer("cost", cost, 0));
    return verdictOf(capacity, reply);
  }
}
