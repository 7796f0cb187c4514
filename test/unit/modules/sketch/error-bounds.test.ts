import assert from "node:assert/strict";
import { test } from "node:test";
import { Random } from "../../../support/random.ts";
import { pairsOf, range, Server } from "../../../support/recording-engine.ts";
import { bodyOf, inBatches, payloadOf, zipfStream } from "./support.ts";

const percent = (share) => `${(share * 100).toFixed(3)}%`;

test("a cuckoo filter has no false negatives, and false positives below 2 * bucket size / 255 for each table", (t) => {
  for (const [bucketSize, count] of [
    [1, 12_000],
    [2, 24_000],
    [4, 30_000],
    [2, 70_000],
  ]) {
    const server = new Server();
    server.call("CF.RESERVE", "f", 32_768, "BUCKETSIZE", bucketSize, "MAXITERATIONS", 100);
    const members = range(count, (index) => `in:${index}`);
    inBatches(server, ["CF.INSERT", "f", "ITEMS"], members);
    assert.ok(inBatches(server, ["CF.MEXISTS", "f"], members).every(Boolean));
    const others = range(40_000, (index) => `out:${index}`);
    const rate = inBatches(server, ["CF.MEXISTS", "f"], others).filter(Boolean).length / others.length;
    const tables = new Map(pairsOf(server.call("CF.INFO", "f"))).get("Number of filters");
    const bound = (tables * 2 * bucketSize) / 255;
    t.diagnostic(`buckets of ${bucketSize}, ${count} items, ${tables} tables: ${percent(rate)} of ${percent(bound)}`);
    assert.ok(rate > 0 && rate < bound);
  }
});

test("a Count-Min sketch never counts too few, and seldom more than its error too many", (t) => {
  const [error, probability] = [0.001, 0.01];
  const server = new Server();
  const { items, counts } = zipfStream(new Random(1), 100_000, 50_000);
  server.call("CMS.INITBYPROB", "s", error, probability);
  inBatches(
    server,
    ["CMS.INCRBY", "s"],
    items.flatMap((item) => [item, 1]),
  );
  const estimates = inBatches(server, ["CMS.QUERY", "s"], [...counts.keys()]);
  const excesses = [...counts.values()].map((count, index) => (estimates[index] - count) / items.length);
  t.diagnostic(`largest excess ${percent(Math.max(...excesses))} of all counts`);
  assert.ok(Math.min(...excesses) >= 0);
  assert.ok(excesses.filter((excess) => excess > error).length <= probability * counts.size);
});

test("a Top-K sketch finds the most frequent items, and counts them nearly in full", (t) => {
  const k = 50;
  const { items, counts } = zipfStream(new Random(2), 100_000, 50_000);
  const leaders = new Set(
    [...counts]
      .sort(([, a], [, b]) => b - a)
      .slice(0, k)
      .map(([item]) => item),
  );
  for (const amount of [1, 30]) {
    const server = new Server();
    server.call("TOPK.RESERVE", "s", k, 1000, 5, 0.9);
    inBatches(
      server,
      ["TOPK.INCRBY", "s"],
      items.flatMap((item) => [item, amount]),
    );
    const listed = pairsOf(server.call("TOPK.LIST", "s", "WITHCOUNT"));
    const found = listed.filter(([item]) => leaders.has(item)).length;
    const shortfalls = listed.map(([item, count]) => 1 - count / (amount * counts.get(item)));
    t.diagnostic(`by ${amount}: ${found} of ${k} found, largest shortfall ${percent(Math.max(...shortfalls))}`);
    assert.ok(found >= 0.96 * k && Math.min(...shortfalls) >= 0 && Math.max(...shortfalls) < 0.03);
  }
});

test("a Top-K count is worn down with a chance of decay^count, by single additions and large increments alike", () => {
  const [decay, count, total, rounds] = [0.7, 8, 200, 300];
  // The last try is the first to count for the new item.
  const expectedTries = range(count, (index) => decay ** -(index + 1)).reduce((sum, tries) => sum + tries) - 1;
  for (const amount of [1, 5, total]) {
    const server = new Server();
    server.call("CONFIG", "SET", "rdbcompression", "no");
    server.call("TOPK.RESERVE", "s", 1, 1, 1, decay);
    server.call("TOPK.INCRBY", "s", "first", count);
    // The state of the random numbers follows the heap's count, and comes before the item.
    const [before, after] = bodyOf(server.call("DUMP", "s")).split("\0\0\0\0\x05\x06first");
    let tries = 0;
    for (let round = 0; round < rounds; round++) {
      const state = Buffer.from(Uint32Array.of(round).buffer).toString("latin1");
      server.call("RESTORE", "s", 0, payloadOf(`${before}${state}\x05\x06first${after}`), "REPLACE");
      server.call("TOPK.INCRBY", "s", ...range(total / amount, () => ["second", amount]).flat());
      tries += total - server.call("TOPK.COUNT", "s", "second")[0];
    }
    assert.ok(Math.abs(tries / rounds / expectedTries - 1) < 0.08, `${tries / rounds} tries, not ${expectedTries}`);
  }
});

test("a t-digest's quantiles are within 1% of their ranks, and far closer at the tails, also after a merge", (t) => {
  const random = new Random(3);
  const count = 50_000;
  for (const [name, draw] of [
    ["uniform", () => random.float()],
    ["exponential", () => -Math.log(1 - random.float())],
    ["ascending", (index) => index],
  ]) {
    const server = new Server();
    const values = range(count, draw);
    for (const key of ["whole", "even", "odd"]) server.call("TDIGEST.CREATE", key);
    inBatches(server, ["TDIGEST.ADD", "whole"], values);
    for (const [parity, key] of ["even", "odd"].entries()) {
      inBatches(
        server,
        ["TDIGEST.ADD", key],
        values.filter((_, index) => index % 2 === parity),
      );
    }
    server.call("TDIGEST.MERGE", "merged", 2, "even", "odd");
    values.sort((a, b) => a - b);
    const worstOf = (key, shares) => {
      const estimates = server.call("TDIGEST.QUANTILE", key, ...shares).map(Number);
      const ranks = estimates.map((estimate) => values.findIndex((value) => value >= estimate) / count);
      const cdfs = server.call("TDIGEST.CDF", key, ...shares.map((share) => values[Math.round(share * count)]));
      return Math.max(...shares.flatMap((share, at) => [Math.abs(ranks[at] - share), Math.abs(cdfs[at] - share)]));
    };
    for (const key of ["whole", "merged"]) {
      const [middle, tails] = [
        worstOf(
          key,
          range(19, (index) => (index + 1) / 20),
        ),
        worstOf(key, [0.001, 0.999]),
      ];
      t.diagnostic(`${name}, ${key}: ${percent(middle)}, and ${percent(tails)} at the tails`);
      assert.ok(middle < 0.01 && tails < 0.0003);
    }
  }
});
