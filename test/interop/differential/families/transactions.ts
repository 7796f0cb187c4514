import type { Command } from "../../../support/resp.ts";
import { exact, type Family, weighted } from "../family.ts";
import type { Generator } from "../generator.ts";

const key = (g: Generator): string => g.pick(["k0", "k1", "k2"]);

/** Writes that change a key, writes that turn out not to, reads, and errors at run time. */
const work = (g: Generator): Command =>
  g.pick<() => Command>([
    () => ["GET", key(g)],
    () => ["GET", key(g)],
    () => ["SET", key(g), g.value()],
    () => ["SETNX", key(g), g.value()],
    () => ["INCR", key(g)],
    () => ["DEL", key(g)],
    () => ["PERSIST", key(g)],
    () => exact("EXPIRE", key(g), g.pick([-1, g.ttlSeconds()])),
    () => ["RENAME", key(g), key(g)],
    () => ["RPUSH", key(g), g.value()],
    () => ["SREM", key(g), g.value()],
    () => exact("BLPOP", key(g), "k3", "x"),
    () => ["PUBLISH", "news", g.value()],
  ])();

const upheaval = (g: Generator): Command => g.pick([exact("FLUSHDB"), exact("SWAPDB", 0, 1), exact("SWAPDB", 2, 2)]);
const misuse = (g: Generator): Command =>
  g.pick(
    [["MULTI"], ["WATCH", key(g)], ["UNWATCH"], ["NOSUCH", "x"], ["SAVE"], ["GET"]].map((words) => exact(...words)),
  );

function transaction(g: Generator): Command[] {
  const body = g.many(0, 4, () => (g.chance(0.05) ? misuse(g) : work(g)));
  if (g.chance(0.1)) body.push(exact("XREAD", "BLOCK", 0, "STREAMS", "absent", "$"));
  return [exact("MULTI"), ...body, g.chance(0.85) ? exact("EXEC") : exact("DISCARD")];
}

export default {
  forms: [
    weighted(2, transaction),
    weighted(3, (g) => [
      ["WATCH", ...g.many(1, 2, () => key(g))],
      ...g.many(0, 2, () => (g.chance(0.03) ? upheaval(g) : work(g))),
      ...(g.chance(0.1) ? [exact("UNWATCH")] : []),
      ...transaction(g),
    ]),
    (g) => [g.pick(["EXEC", "DISCARD", "UNWATCH"])],
  ],
} satisfies Family;
