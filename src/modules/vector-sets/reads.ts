import { replyWithSample } from "../../commands/sampling.ts";
import type { Call } from "../../engine/call.ts";
import { keyAt } from "../../engine/key-spec.ts";
import { Bytes } from "../../memory/bytes.ts";
import type { Ref } from "../../memory/heap.ts";
import { ReplyError, wrongArity } from "../../protocol/errors.ts";
import { Boundary } from "../../structures/scored.ts";
import { command, readSet } from "./family.ts";
import { Q8 } from "./quantization.ts";
import type { VectorSet } from "./set.ts";

const KEYS = [keyAt(1, "RO access")];
const [MINUS, PLUS, BRACKET, PARENTHESIS] = Buffer.from("-+[(");

const run = new Int32Array(64);

function readNode(call: Call): { set: VectorSet; node: number } | undefined {
  const set = readSet(call);
  const element = set?.find(call.args.at(2));
  return set === undefined || element === undefined ? undefined : { set, node: set.elements.nodeOf(element) };
}

export const vcard = command({
  name: "vcard",
  summary: "Counts the elements of a vector set.",
  since: "8.0.0",
  complexity: "O(1)",
  arguments: "key",
  arity: 2,
  flags: ["readonly", "fast"],
  keys: KEYS,
  run(call) {
    call.reply.integer(readSet(call)?.size ?? 0);
  },
});

export const vdim = command({
  name: "vdim",
  summary: "Gives the dimension of a vector set's vectors, after any REDUCE.",
  since: "8.0.0",
  complexity: "O(1)",
  arguments: "key",
  arity: 2,
  flags: ["readonly", "fast"],
  keys: KEYS,
  run(call) {
    const set = readSet(call);
    if (set === undefined) throw new ReplyError("ERR key does not exist");
    call.reply.integer(set.shape.dimension);
  },
});

export const vismember = command({
  name: "vismember",
  summary: "Tells whether a vector set has an element.",
  since: "8.2.0",
  complexity: "O(1)",
  arguments: "key element",
  arity: 3,
  flags: ["readonly"],
  isProportional: true,
  keys: KEYS,
  run(call) {
    call.reply.boolean(readSet(call)?.find(call.args.at(2)) !== undefined);
  },
});

export const vgetattr = command({
  name: "vgetattr",
  summary: "Gives an element's JSON attributes.",
  since: "8.0.0",
  complexity: "O(1)",
  arguments: "key element",
  arity: 3,
  flags: ["readonly", "fast"],
  keys: KEYS,
  run(call) {
    const set = readSet(call);
    const element = set?.find(call.args.at(2));
    const attributes = element === undefined ? undefined : set?.elements.attributesOf(element);
    call.reply.bulkOrNull(attributes?.length ? attributes : undefined);
  },
});

export const vemb = command({
  name: "vemb",
  summary: "Gives an element's vector, as nearly as it was stored.",
  since: "8.0.0",
  complexity: "O(D) for D dimensions",
  arguments: "key element [RAW]",
  arity: -3,
  flags: ["readonly", "fast"],
  keys: KEYS,
  run(call) {
    const { args, reply } = call;
    for (let index = 3; index < args.count; index++)
      if (!args.is(index, "raw")) throw new ReplyError("ERR invalid option");
    const found = readNode(call);
    if (found === undefined) return reply.null();
    const { set, node } = found;
    const { quantization, dimension } = set.shape;
    if (args.count === 3) {
      reply.array(dimension);
      for (const component of set.quantized.read(node)) reply.double(component);
      return;
    }
    reply.array(quantization === Q8 ? 4 : 3);
    reply.status(quantization.name);
    reply.bulk(set.graph.vectors.bytesOf(node));
    reply.double(set.quantized.normOf(node));
    if (quantization === Q8) reply.double(set.quantized.rangeOf(node));
  },
});

export const vlinks = command({
  name: "vlinks",
  summary: "Gives an element's neighbours in each layer of the graph, from the top down.",
  since: "8.0.0",
  complexity: "O(M) for M links",
  arguments: "key element [WITHSCORES]",
  arity: -3,
  flags: ["readonly", "fast"],
  keys: KEYS,
  run(call) {
    const { args, reply } = call;
    const withScores = args.is(3, "withscores");
    if (args.count > 3 + +withScores) throw wrongArity(args.text(0));
    const found = readNode(call);
    if (found === undefined) return reply.null();
    const { set, node } = found;
    const { links, vectors } = set.graph;
    reply.array(links.levelOf(node) + 1);
    for (let layer = links.levelOf(node); layer >= 0; layer--) {
      const neighbors = links.list(node, layer);
      if (withScores) reply.map(neighbors.length);
      else reply.array(neighbors.length);
      for (const neighbor of neighbors) {
        reply.bulk(set.nameAt(neighbor));
        if (withScores) reply.double(Math.fround(1 - vectors.distance(node, neighbor) / 2));
      }
    }
  },
});

export const vinfo = command({
  name: "vinfo",
  summary: "Describes a vector set.",
  since: "8.0.0",
  complexity: "O(1)",
  arguments: "key",
  arity: 2,
  flags: ["readonly", "fast"],
  keys: KEYS,
  run(call) {
    const { reply } = call;
    const set = readSet(call);
    if (set === undefined) return reply.nullArray();
    const facts = Object.entries({
      "quant-type": set.shape.quantization.name,
      "hnsw-m": set.shape.m,
      "vector-dim": set.shape.dimension,
      "projection-input-dim": set.shape.inputDimension,
      size: set.size,
      "max-level": set.graph.topLevel,
      "attributes-count": set.elements.attributeCount,
      "vset-uid": set.uid,
      "hnsw-max-node-uid": set.lastNodeUid,
    });
    reply.map(facts.length);
    for (const item of facts.flat()) {
      if (typeof item === "string") reply.status(item);
      else reply.integer(item);
    }
  },
});

export const vrandmember = command({
  name: "vrandmember",
  summary: "Gives random elements of a vector set. A negative count allows repeats.",
  since: "8.0.0",
  complexity: "O(N) for N elements given",
  arguments: "key [count]",
  arity: -2,
  flags: ["readonly"],
  keys: KEYS,
  run(call) {
    const { args, engine, reply } = call;
    if (args.count > 3) throw wrongArity(args.text(0));
    const count = args.count === 3 ? args.integer(2, new ReplyError("ERR COUNT value is not an integer")) : undefined;
    const set = count === 0 ? undefined : readSet(call);
    if (set === undefined) return count === undefined ? reply.null() : reply.array(0);
    const { size } = set;
    const random = (): number => engine.memory.random.below(size);
    const write = (node: number): void => reply.bulk(set.nameAt(node));
    if (count === undefined) return write(random());
    const list = (): number[] => Array.from({ length: size }, (_, node) => node);
    replyWithSample(call, { size, isPacked: false, random, list }, { count, withValues: false }, write);
  },
});

function readBoundary(word: Bytes, side: "start" | "end"): Boundary {
  const first = word.at(0);
  if (word.length === 1 && (first === MINUS || first === PLUS)) {
    return new Boundary().place(first === MINUS ? -Infinity : Infinity, undefined, first === PLUS);
  }
  if (word.length < 2 || (first !== BRACKET && first !== PARENTHESIS)) {
    throw new ReplyError(`ERR invalid ${side} range format`);
  }
  const name = new Bytes().point(word.block, word.start + 1, word.length - 1);
  return new Boundary().place(0, name, (first === BRACKET) === (side === "end"));
}

export const vrange = command({
  name: "vrange",
  summary: "Gives the elements of a vector set between two names, in byte order.",
  since: "8.4.0",
  complexity: "O(log N + M) for N elements and M given",
  arguments: "key start end [count]",
  arity: -4,
  flags: ["readonly"],
  keys: KEYS,
  run(call) {
    const { args, reply } = call;
    if (args.count > 5) throw wrongArity(args.text(0));
    const count = args.count === 5 ? args.integer(4, new ReplyError("ERR invalid COUNT value")) : -1;
    const [start, end] = [readBoundary(args.at(2), "start"), readBoundary(args.at(3), "end")];
    if (start.isLast || end.isFirst) {
      throw new ReplyError("ERR '-' can only be used as first argument, '+' only as second");
    }
    const elements = readSet(call)?.elements;
    if (elements === undefined) return reply.array(0);
    const from = elements.order.countBefore(start);
    const to = Math.min(elements.order.countBefore(end), count < 0 ? Infinity : from + count);
    reply.array(Math.max(to - from, 0));
    for (let rank = from; rank < to; ) {
      const read = elements.order.readRun(rank, Math.min(to - rank, run.length), 1, run);
      for (let at = 0; at < read; at++) reply.bulk(elements.nameOf(run[at] as Ref));
      rank += read;
    }
  },
});
