import { randomUUID } from "node:crypto";
import { duration, json, type Stored, text } from "./input.ts";
import { KeyNames } from "./keys.ts";
import { type Link, linkTo, type RecipeClient } from "./link/index.ts";
import { CLOCK, Script } from "./script.ts";
import { BELL, ComeBack, type WaitOptions, waitFor } from "./wait.ts";

export interface DelayQueueOptions {
  /** How long a received message stays hidden before it comes back. Default 30 s. */
  ackTimeoutMs?: number;
}

export interface Delivery<T> {
  readonly id: string;
  readonly message: Stored<T>;
  /** 1 for the first delivery of this message. */
  readonly attempt: number;
  /** Removes the message. False if it is gone, or has since been delivered again. */
  ack(): Promise<boolean>;
  /** Makes the message come back `delayMs` from now: for more time, or for a retry. False as for `ack`. */
  postpone(delayMs: number): Promise<boolean>;
}

// A message stays in `due` until it is acknowledged; receiving it only moves its time.
// Waiters sleep until the first message is due, so only a new first message concerns them.
const QUEUE = `${CLOCK}${BELL}
local due, bodies, attempts = KEYS[1], KEYS[2], KEYS[3]
local function schedule(id, delayMs)
  redis.call('ZADD', due, whole(nowMs + delayMs), id)
  if redis.call('ZRANK', due, id) == 0 then ring() end
end
`;

const SEND = new Script(
  QUEUE,
  `
if redis.call('HSETNX', bodies, ARGV[1], ARGV[2]) == 1 then schedule(ARGV[1], ARGV[3]) end
return {}
`,
);

const RECEIVE = new Script(
  QUEUE,
  `
local first = redis.call('ZRANGE', due, 0, 0, 'WITHSCORES')
local id = first[1]
if not id then return comeBack(math.huge) end
if first[2] - nowMs > 0 then return comeBack(first[2] - nowMs) end
local attempt = redis.call('HINCRBY', attempts, id, 1)
redis.call('ZADD', due, whole(nowMs + ARGV[1]), id)
return {'message', id, redis.call('HGET', bodies, id), attempt}
`,
);

const POSTPONE = new Script(
  QUEUE,
  `
if redis.call('HGET', attempts, ARGV[1]) ~= ARGV[2] then return {0} end
schedule(ARGV[1], ARGV[3])
return {1}
`,
);

const REMOVE = new Script(
  QUEUE,
  `
local id, attempt = ARGV[1], ARGV[2]
if attempt and redis.call('HGET', attempts, id) ~= attempt then return {0} end
redis.call('HDEL', bodies, id)
redis.call('HDEL', attempts, id)
return {redis.call('ZREM', due, id)}
`,
);

const SIZE = new Script("return {redis.call('ZCARD', KEYS[1])}");

const SEQUENCE_DIGITS = 12;
/** Leads each id, so that this process's messages for one millisecond sort in the order of sending. */
let sequence = 0;

/**
 * Messages that become due after a delay, and are delivered until they are acknowledged.
 * @example await new DelayQueue(client, "reminders").send({ order: 7 }, { delayMs: 60_000 });
 */
export class DelayQueue<T = unknown> {
  private readonly link: Link;
  private readonly keys: string[];
  private readonly ackTimeoutMs: number;

  constructor(client: RecipeClient, name: string, { ackTimeoutMs = 30_000 }: DelayQueueOptions = {}) {
    this.link = linkTo(client);
    this.keys = new KeyNames("queue", name).own("due", "bodies", "attempts", "bell");
    this.ackTimeoutMs = duration("ackTimeoutMs", ackTimeoutMs, 1);
  }

  /** Stores the message as JSON, and gives its id. */
  async send(message: T, { delayMs = 0 }: { delayMs?: number } = {}): Promise<string> {
    const id = `${(sequence++).toString(16).padStart(SEQUENCE_DIGITS, "0")}-${randomUUID()}`;
    await SEND.run(this.link, this.keys, id, json("A message", message), duration("delayMs", delayMs, 0));
    return id;
  }

  /** Waits for a due message, by default without end. Gives `undefined` once `waitMs` has passed. */
  receive({ waitMs = Infinity, signal }: WaitOptions = {}): Promise<Delivery<T> | undefined> {
    return waitFor(this.link, this.keys, waitMs, signal, () => this.attempt());
  }

  /** Removes a message, delivered or not. False if it is gone. */
  async cancel(id: string): Promise<boolean> {
    return REMOVE.succeeds(this.link, this.keys, text("id", id));
  }

  /** The number of messages not yet acknowledged. */
  async size(): Promise<number> {
    return Number((await SIZE.run(this.link, this.keys))[0]);
  }

  private async attempt(): Promise<Delivery<T> | ComeBack> {
    const { link, keys } = this;
    const reply = await RECEIVE.run(link, keys, this.ackTimeoutMs);
    const [, id, body, attempt] = reply as [string, string, string, string];
    return (
      ComeBack.from(reply) ?? {
        id,
        message: JSON.parse(body) as Stored<T>,
        attempt: Number(attempt),
        ack: () => REMOVE.succeeds(link, keys, id, attempt),
        postpone: async (delayMs) => POSTPONE.succeeds(link, keys, id, attempt, duration("delayMs", delayMs, 0)),
      }
    );
  }
}
