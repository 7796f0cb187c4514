import { integer } from "./input.ts";
import { KeyNames } from "./keys.ts";
import { type Link, linkTo, type RecipeClient } from "./link/index.ts";
import { Script } from "./script.ts";

export interface IdGeneratorOptions {
  /** How many ids one request reserves. Default 100. With 1, ids grow across processes too. */
  blockSize?: number;
  /** The distance between ids. Generators with one stride and different offsets need no common server. Default 1. */
  stride?: number;
  /** The first id, from 1 to `stride`. Default 1. */
  offset?: number;
}

// The count comes back as text, since clients round integer replies near 2^53.
const RESERVE = new Script(`
local counters = KEYS[1]
local stride, offset, blockSize = ARGV[1], ARGV[2], ARGV[3]
redis.call('HSETNX', counters, 'stride', stride)
local agreed = redis.call('HGET', counters, 'stride')
if agreed ~= stride then return {agreed} end
redis.call('HINCRBY', counters, offset, blockSize)
return {agreed, redis.call('HGET', counters, offset)}
`);

/**
 * Positive integers that no other generator of the same name gives out.
 * @example const id = await new IdGenerator(client, "orders").next();
 */
export class IdGenerator {
  private readonly link: Link;
  private readonly keys: string[];
  private readonly blockSize: number;
  private readonly stride: number;
  private readonly offset: number;
  /** The block that callers are now given places in, and how many of them are taken. */
  private block: { start: Promise<number>; taken: number } | undefined;

  constructor(
    client: RecipeClient,
    name: string,
    { blockSize = 100, stride = 1, offset = 1 }: IdGeneratorOptions = {},
  ) {
    this.link = linkTo(client);
    this.keys = new KeyNames("ids", name).own("counters");
    this.blockSize = integer("blockSize", blockSize, 1);
    this.stride = integer("stride", stride, 1);
    this.offset = integer("offset", offset, 1, stride);
  }

  async next(): Promise<number> {
    if (!this.block || this.block.taken === this.blockSize) this.block = { start: this.reserve(), taken: 0 };
    const { block } = this;
    const place = block.taken++;
    const start = await block.start.catch((error: unknown) => {
      if (this.block === block) this.block = undefined;
      throw error;
    });
    const id = (start + place) * this.stride + this.offset;
    if (!Number.isSafeInteger(id)) throw new RangeError(`The ids of ${JSON.stringify(this.keys[0])} have reached 2^53`);
    return id;
  }

  /** Gives the number of ids that were reserved at this offset before the new block. */
  private async reserve(): Promise<number> {
    const [agreed, end] = await RESERVE.run(this.link, this.keys, this.stride, this.offset, this.blockSize);
    if (end !== undefined) return Number(BigInt(end) - BigInt(this.blockSize));
    throw new Error(`${JSON.stringify(this.keys[0])} has stride ${agreed}; stride ${this.stride} would repeat its ids`);
  }
}
