import { randomUUID } from "node:crypto";
import { messageOf } from "./errors.ts";
import { fraction, integer } from "./input.ts";
import { type KeyNames, type Subject, subjectText } from "./keys.ts";
import type { Link } from "./link/index.ts";
import { Script } from "./script.ts";

export interface BloomOptions {
  /** The number of ids expected. The filter grows beyond it. */
  capacity: number;
  /** The share of unknown ids that still get through. Default 0.01. */
  errorRate?: number;
}

export type IdSource = () => Iterable<Subject> | AsyncIterable<Subject> | Promise<Iterable<Subject>>;

const BATCH_SIZE = 1000;

// A filter that lacks ids would hide rows that exist. So it refuses nothing until `state` says that it is
// complete, and only `BEGIN` may create it. While it is being filled, `state` names that filter's creation.
const CHECK = new Script(`
local known = redis.call('BF.EXISTS', KEYS[1], ARGV[1])
local trusted = redis.call('EXISTS', KEYS[1]) == 1 and redis.call('GET', KEYS[2]) == 'complete'
return {trusted and known or 1}
`);

const BEGIN = new Script(`
if redis.call('EXISTS', KEYS[1], KEYS[2]) < 2 then
  redis.call('DEL', KEYS[1])
  redis.call('BF.RESERVE', KEYS[1], ARGV[1], ARGV[2])
  redis.call('SET', KEYS[2], ARGV[3])
end
return {redis.call('GET', KEYS[2])}
`);

const ADD = new Script(`
if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('BF.MADD', KEYS[1], unpack(ARGV)) end
return {}
`);

const FINISH = new Script(`
local state = redis.call('GET', KEYS[2])
if redis.call('EXISTS', KEYS[1]) == 0 or (state ~= ARGV[1] and state ~= 'complete') then return {0} end
redis.call('SET', KEYS[2], 'complete')
return {1}
`);

/** A Bloom filter of the ids that exist, which keeps requests for other ids from a cache's source. */
export class BloomGuard {
  private readonly link: Link;
  private readonly keys: string[];
  private readonly capacity: number;
  private readonly errorRate: number;

  constructor(link: Link, names: KeyNames, { capacity, errorRate = 0.01 }: BloomOptions) {
    this.link = link;
    this.keys = names.own("bloom", "bloom-state");
    this.capacity = integer("capacity", capacity, 1);
    this.errorRate = fraction("errorRate", errorRate);
    if (errorRate === 0) throw new RangeError("errorRate must be above 0");
  }

  mayExist(id: Subject): Promise<boolean> {
    return CHECK.succeeds(this.link, this.keys, subjectText(id)).catch(explain);
  }

  async add(ids: Subject[]): Promise<void> {
    if (ids.length > 0) await ADD.run(this.link, this.keys, ...ids.map(subjectText));
  }

  /** Lists the ids only once the filter exists, so that a row is either listed or added by its creator. */
  async fill(listIds: IdSource): Promise<void> {
    const [state] = await BEGIN.run(this.link, this.keys, this.errorRate, this.capacity, randomUUID()).catch(explain);
    const batch: Subject[] = [];
    for await (const id of await listIds()) {
      if (batch.push(id) === BATCH_SIZE) await this.add(batch.splice(0));
    }
    await this.add(batch);
    if (!(await FINISH.succeeds(this.link, this.keys, state as string))) {
      throw new Error("The Bloom filter was deleted while it was being filled");
    }
  }
}

function explain(cause: unknown): never {
  if (!/unknown (redis )?command/i.test(messageOf(cause))) throw cause;
  throw new Error(
    "This server has no Bloom filter commands (BF.*). Use merzdb or a Redis with RedisBloom, or drop the cache's bloom option",
    { cause },
  );
}
