import assert from "node:assert/strict";
import { test } from "node:test";
import { isAtLeast } from "../../support/info.ts";
import { Random } from "../../support/random.ts";
import { startMerzdb, startRedis } from "../../support/servers.ts";

const COUNT = Number(process.env.DIFF_COUNT ?? 10_000);
const ODD_TEXTS = [
  ...["", " 1", "1 ", "+1", "+.5", "1.", ".", "-", "-.", "1..2", "1e", "1e+", "1E5", "e5", "--1", "1\0", "\0", "\t1"],
  ...["inf", "-INF", "+Infinity", "infinit", "nan", "-nan", "nan(1)", "1e308", "1e309", "-1e309", "1e-323", "1e-325"],
  ...["0x", "0x1p", "0x.8", "0X1.8P1", "-0x10p-1078", "0x1p-1080", "0x1p1024", "0x0p99999", "0e999", "0.0", "00012"],
  ...["4611686018427387904", "4611686018427388928", "9223372036854775807", "1e22", "123456789012345678901234567890"],
];

function scoreText(random: Random): string {
  return random.pick([
    () => String(Buffer.from(Array.from({ length: 8 }, () => random.int(0, 255))).readDoubleLE()),
    () => String((random.float() + random.float() / 2 ** 32) * 10 ** random.int(-9, 26)),
    () => String(-random.int(1, 1e9) / 10 ** random.int(0, 12)),
    () => `${random.int(1, 99_999)}e${random.int(-330, 310)}`,
    () => String(2 ** random.int(-1074, 1023)),
    () => `${random.int(0, 1e6)}.${random.int(0, 1e9)}${random.int(0, 1e7)}`,
  ])();
}

test("scores and bounds are read and printed as in Redis", async (t) => {
  const servers = await Promise.all([startMerzdb(), startRedis()]);
  t.after(() => Promise.all(servers.map((server) => server.stop())));
  const [ours, theirs] = await Promise.all(servers.map((server) => server.connect()));
  const [, version] = /redis_version:(\S+)/.exec(String(await theirs.call("INFO", "server"))) ?? [];
  // Older versions print 17 digits, so only the values are compared.
  const comparable = ({ raw, text }) => (isAtLeast(version, "7.2") || !Number(text) ? raw : Number(text));

  const random = new Random(Number(process.env.DIFF_SEED ?? 1));
  const texts = [...ODD_TEXTS, ...Array.from({ length: COUNT }, () => scoreText(random))];
  const commands = texts.flatMap((text) => [
    ["ZADD", "z", text, "m"],
    ["ZSCORE", "z", "m"],
    ["ZCOUNT", "z", text, `(${text}0`],
  ]);
  const [actual, expected] = await Promise.all([ours, theirs].map((client) => client.pipeline(commands)));
  for (const [index, frame] of actual.entries()) {
    assert.equal(
      comparable(frame),
      comparable(expected[index]),
      `${commands[index]} after ${texts[Math.floor(index / 3)]}`,
    );
  }
});
