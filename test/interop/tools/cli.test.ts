import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { freePort } from "../../support/ports.ts";
import { encodeCommand } from "../../support/resp.ts";
import { startRedis } from "../../support/servers.ts";
import { assertOneLineFailure, merzdb, onEachServer, run, startCluster } from "./support.ts";

const EVERY_BYTE = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte)).toString("latin1");

onEachServer("merzdb cli", (on) => {
  const cli = (args, input?) => merzdb(["cli", ...on.at, ...args], input);

  test("prints strings, integers and arrays as redis-cli does", async () => {
    const script = `flushall
      set k "a\\x00\\xff\\n\\"b"
      get k
      set 'it\\'s' pre"fix ed"
      mget k none "it's" 4 5 6 7 8 9 10
      incrby n 9223372036854775807
      eval "return {ok='12'}" 0
      scan 0 match n count 1000
      keys nothing
      select 1
      get k\n`;
    for (const flags of [["--raw"], ["--no-raw"], ["--no-raw", "-3"]]) {
      const { stdout } = await run("redis-cli", [...on.at, ...flags], script);
      assert.deepEqual(await cli(flags, script), { status: 0, stdout, stderr: "" });
    }
  });

  test("prints maps, doubles and transactions as redis-cli does", async () => {
    const script = "flushall\nhset h f v g w\nzadd z 1.5 m\nmulti\nzscore z m\nzrange z 0 -1\nexec\nhgetall h\n";
    for (const flags of [["--raw", "-3"], ["--no-raw", "-3"], ["--json"]]) {
      assert.equal((await cli(flags, script)).stdout, (await run("redis-cli", [...on.at, ...flags], script)).stdout);
    }
  });

  test("keeps a map's binary field names apart", async () => {
    await cli([], 'hset binary "\\xfe" a "\\xff" b\n');
    const shown = async (...flags) => (await cli([...flags, "hgetall", "binary"])).stdout;
    assert.equal(await shown("-3", "--raw"), "\xfe a\n\xff b\n");
    assert.equal(await shown("-3", "--no-raw"), '1# "\\xfe" => "a"\n2# "\\xff" => "b"\n');
    await cli(["hset", "binary", "\\xff", "c"]);
    assert.deepEqual(JSON.parse(await shown("--json")), { "\\xfe": "a", "\\xff": "b", "\\\\xff": "c" });
  });

  test("carries any bytes in and out, and leaves a command's dashes alone", async () => {
    await cli(["-n", "2", "-x", "set", "é"], EVERY_BYTE);
    const { stdout } = await merzdb(["cli", "-u", `${on.server.url}/2`, "getrange", "é", "0", "-1"]);
    assert.equal(stdout, `${EVERY_BYTE}\n`);
    assert.equal(
      (await cli(["--json", "-r", "2", "incrby", "n", "4611686018427387903"])).stdout,
      "4611686018427387903\n9223372036854775806\n",
    );
  });

  test("reads a file with a BOM, CRLF and blank lines, and exits with 1 after an error", async () => {
    const { status, stdout, stderr } = await cli([], "\xef\xbb\xbfset a x\r\n\r\nincr a\r\nget a");
    assert.deepEqual([status, stdout, stderr], [1, "OK\nx\n", "ERR value is not an integer or out of range\n"]);
    assertOneLineFailure(await cli([], '\nset a "y\nset a z\n'), /^Line 2: Unbalanced quotes/);
    assert.equal(await on.client.call("GET", "a"), "x");
  });

  test("--eval splits keys from arguments at the comma", async () => {
    const path = join(on.server.dir, "script.lua");
    writeFileSync(path, "\ufeffreturn {#KEYS, KEYS[2], ARGV[1]}\r\n");
    assert.equal((await cli(["--eval", path, "a", "b", ",", "c"])).stdout, "2\nb\nc\n");
  });

  test("--pipe counts replies and errors, and gives up on a cut command", async () => {
    const sets = Array.from({ length: 20_000 }, (_, i) => encodeCommand(["SET", `k:${i}`, EVERY_BYTE]));
    const { status, stdout, stderr } = await cli(["--pipe"], `\xef\xbb\xbf${sets.join("")}INCR k:0\r\nSET last 1`);
    assert.deepEqual([status, stdout.split("\n").at(-2)], [1, "errors: 1, replies: 20002"]);
    assert.match(stderr, /^ERR value is not an integer/);
    assert.deepEqual(await on.client.call("MGET", "k:19999", "last"), [EVERY_BYTE, "1"]);
    const cut = await cli(["--pipe", "--pipe-timeout", "0.1"], "*2\r\n$3\r\nGET\r\n$9999\r\nab");
    assert.deepEqual([cut.status, /No reply for 0.1 s/.test(cut.stderr)], [1, true]);
  });

  test("--scan and --bigkeys see every key", async () => {
    await on.client.pipeline(Array.from({ length: 2500 }, (_, i) => ["SET", `k:${i}`, i === 77 ? "long value" : "v"]));
    const { stdout } = await cli(["--scan", "--pattern", "k:1??", "-i", "0.001"]);
    assert.deepEqual(
      stdout.trim().split("\n").sort(),
      Array.from({ length: 100 }, (_, i) => `k:${100 + i}`),
    );
    const { string } = JSON.parse((await cli(["--bigkeys", "--json"])).stdout);
    assert.deepEqual([string.keys, string.total, string.largest[0]], [2500, 2509, { key: "k:77", size: 10 }]);
  });

  test("--bigkeys and --memkeys measure collections", async () => {
    await on.client.pipeline([
      ["RPUSH", "many", 1, 2, 3],
      ["RPUSH", "heavy", "x".repeat(5000)],
    ]);
    assert.match((await cli(["--bigkeys"])).stdout, /list: 2 keys, 4 items in all.*\n +3 items {2}"many"/);
    const { list } = JSON.parse((await cli(["--memkeys", "--json"])).stdout);
    assert.deepEqual(list.largest[0], { key: "heavy", size: await on.client.call("MEMORY", "USAGE", "heavy") });
  });

  test("--stat and --latency print their samples", async () => {
    await on.client.call("MSET", "a", 1, "b", 2);
    assert.match(
      (await cli(["--stat", "-r", "2", "-i", "0.01"])).stdout,
      /^ +keys +memory.*\n( +2 +[\d.]+ .iB .*\n){2}$/,
    );
    const [min, max, average, samples] = (await cli(["--latency", "-i", "0.05"])).stdout.split(" ").map(Number);
    assert.ok(min > 0 && min <= average && average <= max && samples >= 1);
  });
});

describe("merzdb cli's connections", { concurrency: true }, () => {
  test("a server that is down and bad options get one line", async () => {
    const at = ["cli", "-p", String(await freePort())];
    assertOneLineFailure(await merzdb([...at, "ping"]), /No server is listening .* Start one/);
    assertOneLineFailure(await merzdb([...at, "--hotkeys"]), /Unknown option --hotkeys/);
    assertOneLineFailure(await merzdb([...at, "-n", "one", "ping"]), /database must be a whole number/);
    assertOneLineFailure(await merzdb([...at, "--pattern", "a*", "ping"]), /--pattern only goes with --scan/);
  });

  test("passwords", async (t) => {
    const server = await startRedis(["--requirepass", "s3crét"]);
    t.after(() => server.stop());
    const at = ["cli", "-p", String(server.port)];
    assertOneLineFailure(await merzdb([...at, "ping"]), /needs a password/);
    assertOneLineFailure(await merzdb([...at, "-a", "wrong", "ping"]), /refused the password/);
    assert.equal((await merzdb([...at, "ping"], "", { REDISCLI_AUTH: "s3crét" })).stdout, "PONG\n");
  });

  test("TLS checks the certificate", async (t) => {
    const server = await startRedis();
    t.after(() => server.stop());
    const [cert, key, port] = [join(server.dir, "cert.pem"), join(server.dir, "key.pem"), String(await freePort())];
    const request =
      "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
    await run("openssl", [...request.split(" "), "-out", cert, "-keyout", key]);
    await server.restart([
      "--tls-port",
      port,
      "--tls-cert-file",
      cert,
      "--tls-key-file",
      key,
      "--tls-ca-cert-file",
      cert,
    ]);
    const ping = (...flags) => merzdb(["cli", "-p", port, ...flags, "ping"]);
    assert.equal((await ping("--tls", "--cacert", cert, "--cert", cert, "--key", key)).stdout, "PONG\n");
    assertOneLineFailure(await ping("--tls"), /Cannot trust the certificate.*--cacert/);
    assertOneLineFailure(await ping("--tls", "--cacert", cert), /--cert and --key/);
    assertOneLineFailure(await ping(), /--tls/);
  });

  test("-c follows MOVED and ASK", async (t) => {
    const nodes = await startCluster();
    t.after(() => Promise.all(nodes.map((node) => node.stop())));
    const [first, second] = await Promise.all(nodes.map((node) => node.connect()));
    const at = ["cli", "-p", String(nodes[0].port)];
    assertOneLineFailure(await merzdb([...at, "get", "a"]), /^MOVED/);
    const slot = await first.call("CLUSTER", "KEYSLOT", "b");
    await second.call("CLUSTER", "SETSLOT", slot, "IMPORTING", await first.call("CLUSTER", "MYID"));
    await first.call("CLUSTER", "SETSLOT", slot, "MIGRATING", await second.call("CLUSTER", "MYID"));
    assert.equal((await merzdb([...at, "-c"], "set a 1\nset b 2\nget b\n")).stdout, "OK\nOK\n2\n");
    assert.equal(await second.call("DBSIZE"), 2);
  });
});
