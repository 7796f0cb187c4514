import { randomUUID } from "node:crypto";
import { BloomGuard, type BloomOptions, type IdSource } from "./bloom-guard.ts";
import { WaitTimeoutError } from "./errors.ts";
import { duration, fraction, json, type Stored } from "./input.ts";
import { KeyNames, type Subject } from "./keys.ts";
import { Lease, type LeaseTerms, leaseTime } from "./lease.ts";
import { ignore } from "./link/driver.ts";
import { type Link, linkTo, type RecipeClient } from "./link/index.ts";
import { CLOCK, Script } from "./script.ts";
import { BELL, ComeBack, type WaitOptions, waitFor, waitTime } from "./wait.ts";

export interface CacheOptions<T, Id extends Subject = string> {
  /** Reads from the source. `undefined` or `null` means that there is no such thing. Values are stored as JSON. */
  load(id: Id): T | null | undefined | Promise<T | null | undefined>;
  /** The longest life of an entry. */
  ttlMs: number;
  /** The longest life of a cached miss; 0 caches none. Default 30 s, or `ttlMs` if that is shorter. */
  missTtlMs?: number;
  /** Each life is cut by a random share up to this, so that entries do not expire together. Default 0.1. */
  jitter?: number;
  /** How long a loader that died holds up the others. Default 10 s. */
  leaseMs?: number;
  /** How long to wait for another process's load, unless a call says otherwise. Default 30 s. */
  waitMs?: number;
  /** Answers for ids that do not exist without a load, once `fillBloom` has run. Needs the BF.* commands. */
  bloom?: BloomOptions;
}

/** The stored form of a miss. */
const MISS = "null";

const PEEK = new Script(`
local value = redis.call('GET', KEYS[1])
return value and {value} or {}
`);

// Only the holder of `loader` may store a value. An invalidation deletes `loader`, so a load that began
// before it cannot store what it read.
const ENTRY = `${CLOCK}${BELL}
local entry, loader = KEYS[1], KEYS[2]
`;

const READ_OR_CLAIM = new Script(
  ENTRY,
  `
local value = redis.call('GET', entry)
if value then return {'hit', value} end
local current = redis.call('GET', loader)
if current and current ~= ARGV[1] then return comeBack(redis.call('PTTL', loader) + 1, current) end
redis.call('SET', loader, ARGV[1], 'PX', ARGV[2])
return {'load'}
`,
);

const FINISH = new Script(
  ENTRY,
  `
if redis.call('GET', loader) ~= ARGV[1] then return {} end
redis.call('DEL', loader)
ring()
if ARGV[2] ~= '0' then redis.call('SET', entry, ARGV[3], 'PX', ARGV[2]) end
return {}
`,
);

const INVALIDATE = new Script(
  ENTRY,
  `
redis.call('DEL', entry, loader)
ring()
return {}
`,
);

/**
 * A cache in front of a slower source.
 * @example const user = await new Cache(client, "users", { ttlMs: 60_000, load: findUser }).get("7");
 */
export class Cache<T, Id extends Subject = string> {
  private readonly link: Link;
  private readonly names: KeyNames;
  private readonly load: CacheOptions<T, Id>["load"];
  private readonly ttlMs: number;
  private readonly missTtlMs: number;
  private readonly jitter: number;
  private readonly leaseMs: number;
  private readonly waitMs: number;
  private readonly guard: BloomGuard | undefined;
  /** This object's running loads, by their lease's owner. Joining one needs no connection. */
  private readonly loads = new Map<string, Promise<string>>();

  constructor(client: RecipeClient, name: string, options: CacheOptions<T, Id>) {
    if (typeof options.load !== "function") throw new TypeError("load must be a function");
    this.link = linkTo(client);
    this.names = new KeyNames("cache", name);
    this.load = (id) => options.load(id);
    this.ttlMs = duration("ttlMs", options.ttlMs, 1);
    this.missTtlMs = duration("missTtlMs", options.missTtlMs ?? Math.min(this.ttlMs, 30_000), 0);
    this.jitter = fraction("jitter", options.jitter ?? 0.1);
    this.leaseMs = leaseTime(options.leaseMs);
    this.waitMs = waitTime(options.waitMs ?? 30_000);
    this.guard = options.bloom && new BloomGuard(this.link, this.names, options.bloom);
  }

  /** The value, loaded if need be, or `undefined` if there is none. Each caller gets a copy of its own. */
  async get(id: Id, { waitMs = this.waitMs, signal }: WaitOptions = {}): Promise<Stored<T> | undefined> {
    const keys = this.keysOf(id);
    let stored = this.guard && (await PEEK.run(this.link, keys)).at(0);
    if (stored === undefined && this.guard && !(await this.guard.mayExist(id))) return undefined;
    stored ??= await (await waitFor(this.link, keys, waitMs, signal, () => this.attempt(id, keys)))?.stored;
    if (stored !== undefined) return (JSON.parse(stored) as Stored<T> | null) ?? undefined;
    throw new WaitTimeoutError(`${JSON.stringify(keys[0])} was still being loaded elsewhere after ${waitMs} ms`);
  }

  /** Call this after the source has created, changed or deleted `id`. */
  async invalidate(id: Id): Promise<void> {
    await Promise.all([INVALIDATE.run(this.link, this.keysOf(id)), this.guard?.add([id])]);
  }

  /** Tells the Bloom guard every id that exists, and so switches it on for all processes. */
  async fillBloom(listIds: IdSource): Promise<void> {
    if (!this.guard) throw new Error("fillBloom needs a cache with the bloom option");
    if (typeof listIds !== "function") throw new TypeError("fillBloom takes a function that lists the ids");
    await this.guard.fill(listIds);
  }

  private keysOf(id: Id): string[] {
    return this.names.of(id, "value", "loader", "bell");
  }

  /** The value comes wrapped, so that the caller leaves the line of waiters before it awaits a load. */
  private async attempt(id: Id, keys: string[]): Promise<{ stored: string | Promise<string> } | ComeBack> {
    const terms = { key: keys[1] as string, owner: randomUUID(), leaseMs: this.leaseMs, askedAtMs: performance.now() };
    const reply = await READ_OR_CLAIM.run(this.link, keys, terms.owner, terms.leaseMs);
    if (reply[0] === "hit") return { stored: reply[1] as string };
    const busy = ComeBack.from(reply);
    if (busy) {
      const stored = this.loads.get(busy.detail as string);
      return stored ? { stored } : busy;
    }
    const stored = this.loadAndStore(id, keys, terms).finally(() => this.loads.delete(terms.owner));
    this.loads.set(terms.owner, stored);
    return { stored };
  }

  private async loadAndStore(id: Id, keys: string[], terms: LeaseTerms): Promise<string> {
    const lease = new Lease(this.link, terms, ignore);
    let stored = MISS;
    let ttlMs = 0;
    try {
      stored = json("A loaded value", (await this.load(id)) ?? null);
      ttlMs = Math.ceil((stored === MISS ? this.missTtlMs : this.ttlMs) * (1 - this.jitter * Math.random()));
      return stored;
    } finally {
      lease.stop();
      // The caller has its value, or the load's own error, even if the server cannot store it.
      await FINISH.run(this.link, keys, terms.owner, ttlMs, stored).catch(ignore);
    }
  }
}
