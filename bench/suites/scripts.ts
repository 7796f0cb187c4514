import { createHash } from "node:crypto";
import { createRequire } from "node:module";
import type { Argument, Command } from "../../test/support/resp.ts";
import { strings, VALUE } from "../strings.ts";
import type { Suite, Workload } from "../suite.ts";
import { again, random, sequence, shuffled } from "../template.ts";

const KEY_COUNT = 200_000;
const NOW_MS = 1_700_000_000_000;

const COMPARE_AND_DELETE = `
  if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end
  return 0`;

const TOKEN_BUCKET = `
  local capacity, rate, now = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
  local state = redis.call('HMGET', KEYS[1], 'tokens', 'at')
  local elapsed = math.max(0, now - (tonumber(state[2]) or now))
  local tokens = math.min(capacity, (tonumber(state[1]) or capacity) + elapsed * rate / 1000)
  local allowed = tokens >= 1
  if allowed then tokens = tokens - 1 end
  redis.call('HSET', KEYS[1], 'tokens', tokens, 'at', now)
  redis.call('PEXPIRE', KEYS[1], 600000)
  return {allowed and 1 or 0, math.floor(tokens)}`;

const JSON_UPDATE = `
  local user = cjson.decode(redis.call('GET', KEYS[1]))
  user.visits = user.visits + 1
  user.page = ARGV[1]
  redis.call('SET', KEYS[1], cjson.encode(user))
  return user.visits`;
const USER = JSON.stringify({ id: 12345, name: "Ada Lovelace", tags: ["a", "b"], visits: 1, score: 4.5, page: "home" });

const TABLES_AND_STRINGS = `
  local names, total = {}, 0
  for i = 1, 200 do names[#names + 1] = 'item' .. i end
  for i, name in ipairs(names) do total = total + #name * i % 7 end
  return total`;

const RECURSION = `
  local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end
  return fib(15)`;

const RECORDS = `
  local rows, total = {}, 0
  for i = 1, 200 do table.insert(rows, {price = i, count = math.floor(i / 3)}) end
  for _, row in ipairs(rows) do total = total + math.max(row.price, row.count) end
  return total`;

const evalSha = (source: string, keys: Argument[], ...values: Argument[]): Command => [
  "EVALSHA",
  createHash("sha1").update(source, "latin1").digest("hex"),
  keys.length,
  ...keys,
  ...values,
];

const script = (name: string, source: string, keys: Argument[] = [], ...values: Argument[]): Workload => ({
  name,
  setUp: [["SCRIPT", "LOAD", source]],
  send: evalSha(source, keys, ...values),
});

/** BullMQ's own scripts add a job, take it and complete it, with the arguments that its classes send. */
function bullmqJob(): Workload {
  const require = createRequire(import.meta.url);
  const { addStandardJob, moveToActive, moveToFinished } = require("bullmq/dist/cjs/scripts");
  const pack = (value: unknown): string =>
    new (require("msgpackr").Packr)({ useRecords: false }).pack(value).toString("latin1");
  const keys = (names: string): string[] => names.split(" ").map((name) => `bull:q:${name}`);
  const [add, take, finish] = [addStandardJob, moveToActive, moveToFinished].map(({ content }) => content as string);
  const job = pack(["bull:q:", "j#########", "mail", NOW_MS]).replace("#########", sequence(1e9));
  const lock = { token: "worker:1", lockDuration: 30_000 };
  const shared = "wait active prioritized events stalled limiter delayed paused meta pc";
  return {
    name: "BullMQ: add, take and complete",
    setUp: [add, take, finish].map((source) => ["SCRIPT", "LOAD", source]),
    pipeline: 5,
    send: [
      evalSha(
        add,
        keys("wait paused meta id completed delayed active events marker"),
        job,
        '{"to":"ada"}',
        pack({ attempts: 0 }),
      ),
      evalSha(take, keys(`${shared} marker`), "bull:q:", NOW_MS, pack(lock)),
      evalSha(
        finish,
        keys(`${shared} completed j${again()} metrics:completed marker`),
        ...[`j${again()}`, NOW_MS, "returnvalue", '"sent"', "completed", 0, "bull:q:"],
        pack({ ...lock, keepJobs: { count: 0 }, attempts: 0, maxMetricsSize: "" }),
        "",
      ),
    ],
  };
}

export default {
  title: "Lua scripts at pipeline 16",
  target: "2x in the geometric mean and none below 1x; 5x for computing",
  workloads: [
    {
      ...script("compare and delete", COMPARE_AND_DELETE, [`lock:${shuffled(KEY_COUNT)}`], VALUE),
      refill: strings(KEY_COUNT, "lock:"),
      mustHit: true,
    },
    script("token bucket", TOKEN_BUCKET, [`bucket:${random(KEY_COUNT)}`], 100, 10, `1700${sequence(1e9)}`),
    {
      ...script("cjson update", JSON_UPDATE, [`user:${random(KEY_COUNT)}`], "checkout"),
      preload: [strings(KEY_COUNT, "user:", USER)],
    },
    bullmqJob(),
    script("computing: tables and strings", TABLES_AND_STRINGS),
    script("computing: recursion", RECURSION),
    script("computing: records", RECORDS),
  ],
} satisfies Suite;
