import { isAtLeast } from "../../../support/info.ts";
import type { Argument, Command } from "../../../support/resp.ts";
import { exact, type Family, hasWord, since, weighted } from "../family.ts";
import type { Generator } from "../generator.ts";
import { CLOCK_TOLERANCE_MS, type Normalised, type Normaliser } from "../normalisers.ts";

const MAX = "18446744073709551615";
const ODD_IDS = [
  "0",
  "0-0",
  MAX,
  `${MAX}-${MAX}`,
  `5-${MAX}`,
  "4294967296-4294967295",
  "18446744073709551616",
  "1-2-3",
  "7-",
];

/** IDs follow a slow clock of their own, so that most additions succeed and most IDs exist. */
const clocks = new WeakMap<Generator, number>();
function now(g: Generator): number {
  clocks.set(g, (clocks.get(g) ?? 1000) + 1);
  return Math.floor((clocks.get(g) as number) / 150);
}

const ms = (g: Generator): number => now(g) - g.int(0, g.pick([1, 2, 6]));
const id = (g: Generator): string =>
  g.chance(0.04) ? g.pick(ODD_IDS) : `${ms(g)}${g.chance(0.8) ? `-${g.int(0, 4)}` : ""}`;
const ids = (g: Generator): string[] => g.many(1, 5, () => id(g));
const bound = (g: Generator, edge: string): string => (g.chance(0.5) ? edge : `${g.chance(0.3) ? "(" : ""}${id(g)}`);
const newId = (g: Generator): string =>
  g.chance(0.85) ? `${now(g)}-*` : `${ms(g)}-${g.pick([1, 9, 70000, 2 ** 32 - 1])}`;
const fields = (g: Generator): string[] => g.many(1, 2, () => [g.pick(["f", "f", "f", "g", ""]), g.value()]).flat();
const key = (g: Generator): string => (g.chance(0.7) ? g.pick(["stream:a", "stream:b"]) : g.key());
const group = (g: Generator): string => g.pick(["g", "g", "g", "h"]);
const consumer = (g: Generator): string => g.pick(["ann", "bob", "a"]);
const count = (g: Generator): Argument[] => g.maybe("COUNT", g.int(0, 4));
const minIdle = (g: Generator): number => g.pick([0, 0, 0, 5e6]);

function trim(g: Generator): Argument[] {
  const [strategy, threshold] = g.chance(0.6) ? ["MAXLEN", g.int(0, 40)] : ["MINID", `${ms(g) - 3}-${g.int(0, 2)}`];
  const policy = g.has("8.6") ? g.maybeOneOf("KEEPREF", "DELREF", "ACKED") : [];
  if (g.chance(0.5)) return [...policy, strategy, ...g.maybe("="), threshold];
  return [strategy, "~", threshold, ...g.maybe("LIMIT", g.int(0, 9)), ...policy];
}

function deletion(g: Generator): Argument[] {
  const some = ids(g);
  return g.shuffled<Argument[]>([g.maybeOneOf("KEEPREF", "DELREF", "ACKED"), ["IDS", some.length, ...some]]).flat();
}

function claimOptions(g: Generator): Argument[] {
  const options = [
    ["IDLE", 1e7],
    ["TIME", 1000],
    ["RETRYCOUNT", g.int(-1, 5)],
    ["FORCE"],
    ["JUSTID"],
    ["LASTID", `${ms(g)}-1`],
  ];
  return g.shuffled<Argument[]>(options).slice(0, g.int(0, 3)).flat();
}

/** Before 7.2, Redis makes a consumer only once it gets something. */
function asConsumer(g: Generator, make: (key: string, group: string, consumer: string) => Command): Command[] {
  const names = [key(g), group(g), consumer(g)] as const;
  return g.has("7.2") ? [make(...names)] : [exact("XGROUP", "CREATECONSUMER", ...names), exact(...make(...names))];
}

/** Its last ID is far ahead of the clock, so that "*" gives the same IDs on both servers. */
const IDEMPOTENT_KEY = "stream:idempotent";

function idempotentRun(g: Generator): Command[] {
  const [producer, name] = [() => g.pick(["p", "q"]), () => g.pick(["1", "2", "3", "4"])];
  const steps = [
    () => ["XADD", IDEMPOTENT_KEY, "IDMP", producer(), name(), "*", "f", "v"],
    () => [
      "XADD",
      IDEMPOTENT_KEY,
      "IDMPAUTO",
      producer(),
      ...g.maybe("MAXLEN", 3),
      "*",
      ...g
        .shuffled([
          ["f", name()],
          ["g", "1"],
        ])
        .flat(),
    ],
  ];
  const configure = (): Command => [
    "XCFGSET",
    IDEMPOTENT_KEY,
    ...g.maybe("IDMP-DURATION", g.pick([0, 100, 900])),
    ...g.maybe("IDMP-MAXSIZE", g.int(0, 3)),
  ];
  return [
    exact("XADD", IDEMPOTENT_KEY, "99999999999999-0", "f", "v"),
    ...g.many(2, 12, () => (g.chance(0.1) ? configure() : g.pick(steps)())),
    ["XIDMPRECORD", IDEMPOTENT_KEY, producer(), name(), `99999999999999-${g.int(0, 2)}`],
    exact("XINFO", "STREAM", IDEMPOTENT_KEY),
    exact("DEL", IDEMPOTENT_KEY),
  ];
}

/** Entries that XCLAIM gives one past time have no set order, so CLAIM has a group that XCLAIM gives none. */
const CLAIMING_GROUP = "claiming";

const CLOCKED = ["idle", "inactive", "seen-time", "active-time"];
/** The release from which Redis has a field of XINFO, and counts it as merzdb does. */
const FIELD_RELEASES: Record<string, string> = {
  inactive: "7.2",
  "active-time": "7.2",
  "entries-read": "8.6",
  lag: "8.6",
  ...Object.fromEntries(
    ["idmp-duration", "idmp-maxsize", "pids-tracked", "iids-tracked", "iids-added", "iids-duplicates"].map((name) => [
      name,
      "8.6",
    ]),
  ),
  "nacked-count": "8.8",
};

/** Drops the sizes of Redis's index and what an old oracle lacks or counts otherwise, and lets times differ. */
const info: Normaliser = (reply, context) => {
  const isDropped = (item?: Normalised): boolean =>
    item?.text === "radix-tree-nodes" ||
    // A trim with DELREF or ACKED can leave Redis an empty node.
    (item?.text === "radix-tree-keys" && isAtLeast(context.oracleVersion, "8.6")) ||
    !isAtLeast(context.oracleVersion, FIELD_RELEASES[item?.text ?? ""] ?? "0");
  const items = reply.items?.flatMap((item, index, all) => {
    if (isDropped(item) || isDropped(all[index - 1])) return [];
    const isTime = item.type === ":" && (Number(item.text) > 1e12 || CLOCKED.includes(all[index - 1]?.text ?? ""));
    return isTime ? { ...item, tolerance: CLOCK_TOLERANCE_MS } : info(item, context);
  });
  return { ...reply, items };
};

const idleTimes: Normaliser = (reply, { command }) => {
  const loosen = (item: Normalised, index: number): Normalised =>
    index === 2 ? { ...item, tolerance: CLOCK_TOLERANCE_MS } : item;
  if (command.length === 3) return reply;
  return { ...reply, items: reply.items?.map((row) => ({ ...row, items: row.items?.map(loosen) })) };
};

/** A claimed entry's third item is its idle time. */
const claimedTimes: Normaliser = (reply, context) => ({
  ...reply,
  items: reply.items?.map((item, index) =>
    index === 2 && item.type === ":" ? { ...item, tolerance: CLOCK_TOLERANCE_MS } : claimedTimes(item, context),
  ),
});

/** Redis reads an ID, and quotes a name, only up to a NUL. Counters here stop at 2^53. */
const isOdd = (command: string[]): boolean => command.some((word) => /\0|^-?\d{19}$/.test(word));

function isUnbalanced(command: string[]): boolean {
  return (command.length - command.findIndex((word) => hasWord([word], "STREAMS"))) % 2 === 0;
}

const avoidRead = (command: string[], g: Generator): boolean =>
  isOdd(command) || (!g.has("8.0") && isUnbalanced(command));

export default {
  setUp: [["CONFIG", "SET", "stream-node-max-entries", 4, "stream-node-max-bytes", 0]],
  plant: (key) => ["XADD", key, "1-1", "f", "v"],
  forms: [
    weighted(8, (g) => ["XADD", key(g), newId(g), ...fields(g)]),
    weighted(1.5, (g) => ["XADD", key(g), ...g.maybe("NOMKSTREAM"), ...trim(g), newId(g), ...fields(g)]),
    weighted(0.5, (g) => ["XTRIM", key(g), ...trim(g)]),
    weighted(0.05, (g) => exact("DEL", key(g))),
    (g) => [
      exact("DEL", "stream:c"),
      ...g.many(1, 4, () => exact("XADD", "stream:c", g.pick([...ODD_IDS, "0-*"]), "f", "v")),
    ],
    (g) => ["XLEN", key(g)],
    (g) => ["XDEL", key(g), ...ids(g)],
    (g) => ["XRANGE", key(g), bound(g, "-"), bound(g, "+"), ...count(g)],
    (g) => ["XREVRANGE", key(g), bound(g, "+"), bound(g, "-"), ...count(g)],
    (g) => {
      const keys = g.many(1, 3, () => key(g));
      return ["XREAD", ...count(g), "STREAMS", ...keys, ...keys.map(() => (g.chance(0.2) ? "$" : id(g)))];
    },
    since("7.4", (g) => [
      "XSETID",
      key(g),
      `${ms(g)}-9`,
      ...g.maybe("ENTRIESADDED", g.int(0, 90)),
      ...g.maybe("MAXDELETEDID", id(g)),
    ]),
    (g) => [
      "XGROUP",
      "CREATE",
      key(g),
      group(g),
      g.pick(["$", "0", id(g)]),
      ...g.maybe("MKSTREAM"),
      ...g.maybe("ENTRIESREAD", g.int(-2, 9)),
    ],
    weighted(0.4, (g) => [
      "XGROUP",
      "SETID",
      key(g),
      group(g),
      g.pick(["$", "-", id(g)]),
      ...g.maybe("ENTRIESREAD", g.int(-1, 9)),
    ]),
    weighted(0.1, (g) => ["XGROUP", "DESTROY", key(g), group(g)]),
    weighted(0.4, (g) => ["XGROUP", g.pick(["CREATECONSUMER", "DELCONSUMER"]), key(g), group(g), consumer(g)]),
    weighted(4, (g) =>
      asConsumer(g, (key, ...names) => [
        "XREADGROUP",
        "GROUP",
        ...names,
        ...count(g),
        ...(g.chance(0.1) ? ["NOACK"] : []),
        "STREAMS",
        key,
        g.pick([">", ">", ">", "0", id(g)]),
      ]),
    ),
    since("7.2", (g) => [
      "XREADGROUP",
      "GROUP",
      group(g),
      consumer(g),
      ...count(g),
      "STREAMS",
      key(g),
      key(g),
      ">",
      g.pick([">", "0", "$"]),
    ]),
    (g) => ["XACK", key(g), group(g), ...ids(g)],
    (g) => ["XPENDING", key(g), group(g)],
    (g) => [
      "XPENDING",
      key(g),
      group(g),
      ...g.maybe("IDLE", minIdle(g)),
      bound(g, "-"),
      bound(g, "+"),
      g.int(-1, 20),
      ...g.maybe(consumer(g)),
    ],
    weighted(2, (g) => asConsumer(g, (...names) => ["XCLAIM", ...names, minIdle(g), ...ids(g), ...claimOptions(g)])),
    (g) =>
      asConsumer(g, (...names) => [
        "XAUTOCLAIM",
        ...names,
        minIdle(g),
        bound(g, "-"),
        ...count(g),
        ...g.maybe("JUSTID"),
      ]),
    (g) => ["XINFO", "STREAM", key(g), ...g.maybe("FULL", ...count(g))],
    (g) => ["XINFO", "GROUPS", key(g)],
    (g) => ["XINFO", "CONSUMERS", key(g), group(g)],
    since("8.2", (g) => ["XDELEX", key(g), ...deletion(g)]),
    since("8.2", (g) => ["XACKDEL", key(g), group(g), ...deletion(g)]),
    since("8.6", (g) => ["XREAD", ...count(g), "STREAMS", key(g), key(g), "+", g.pick(["+", "0"])]),
    since("8.6", (g) => ["XCFGSET", key(g), g.pick(["IDMP-DURATION", "IDMP-MAXSIZE"]), g.pick([0, 900, 1e6])]),
    since("8.6.2", idempotentRun),
    since("8.4", (g) => exact("XGROUP", "CREATE", key(g), CLAIMING_GROUP, 0)),
    {
      since: "8.4",
      weight: 3,
      make: (g) => [
        "XREADGROUP",
        "GROUP",
        CLAIMING_GROUP,
        consumer(g),
        ...count(g),
        "CLAIM",
        minIdle(g),
        ...(g.chance(0.1) ? ["NOACK"] : []),
        "STREAMS",
        ...(g.chance(0.2) ? ["stream:a", "stream:b", ">"] : [key(g)]),
        g.pick([">", ">", ">", "0"]),
      ],
    },
    since("8.4", (g) => ["XACK", key(g), CLAIMING_GROUP, ...ids(g)]),
    {
      since: "8.8",
      weight: 3,
      make: (g) => [
        "XNACK",
        key(g),
        g.pick(["g", CLAIMING_GROUP]),
        g.pick(["SILENT", "FAIL", "FAIL"]),
        ...g.shuffled([["IDS", 2, id(g), id(g)], g.maybe("FORCE"), g.maybe("RETRYCOUNT", g.int(-1, 5))]).flat(),
      ],
    },
  ],
  normalise: { XREADGROUP: claimedTimes, XINFO: info, XPENDING: idleTimes },
  avoid: {
    XADD: (command) => command.includes("*") && command[1] !== IDEMPOTENT_KEY,
    XNACK: isOdd,
    XREAD: avoidRead,
    XREADGROUP: avoidRead,
    XCLAIM: (command) => isOdd(command) || !["0", "5000000"].includes(command[4]),
    XAUTOCLAIM: (command) => isOdd(command) || !["0", "5000000"].includes(command[4]),
    XGROUP: isOdd,
    XINFO: isOdd,
    XPENDING: isOdd,
    XSETID: isOdd,
  },
} satisfies Family;
