// Which connections the console's process makes and ends. No browser is needed for that.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { test } from "node:test";
import { targetOf } from "../../../src/client/target.ts";
import { Backend } from "../../../src/console/backend.ts";
import { Authority } from "../../support/certificates.ts";
import { eventually } from "../../support/eventually.ts";
import { agreed, start, startNode } from "../../support/peers.ts";
import { freePort } from "../../support/ports.ts";

async function backendFor(t, { port }, options = {}) {
  const backend = new Backend(targetOf({ port: String(port), ...options }));
  t.after(() => backend.close());
  await backend.checkAccess();
  const run = (line, db = 0, signal = new AbortController().signal) =>
    backend.run({ db, session: "box", line, isConfirmed: false }, signal);
  return { backend, run };
}

test("a redirection to a server outside the cluster is shown, and not followed", async (t) => {
  const [home, other] = await Promise.all([start(t, "redis"), start(t, "redis")]);
  const { backend, run } = await backendFor(t, home);
  const error = `MOVED 1 ${other.address}`;
  const script = `redis.call('INCR', 'runs') return redis.error_reply('${error}')`;
  assert.deepEqual(await backend.commands({ db: 0, commands: [["EVAL", script, "0"]] }), [{ error }]);
  assert.equal((await run(`EVAL "${script}" 0`)).output, `(error) ${error}`);
  assert.deepEqual([await home.client.call("GET", "runs"), await other.client.call("GET", "runs")], ["2", null]);
});

test("a redirection is followed to a node that joined later, however the cluster names it", async (t) => {
  const options = ["--cluster-announce-hostname", "localhost", "--cluster-node-timeout", 120_000];
  const nodes = await Promise.all([0, 1].map(() => startNode(t, "redis", options)));
  const [home, late] = nodes;
  const { backend, run } = await backendFor(t, home);
  await backend.cluster();
  await late.client.call("CLUSTER", "ADDSLOTSRANGE", 0, 16383);
  await late.client.call("CLUSTER", "MEET", "127.0.0.1", home.port);
  await agreed(nodes);
  await eventually(async () => (await home.client.call("CLUSTER", "NODES")).match(/localhost/g).length === 2);
  for (const type of ["ip", "hostname", "unknown-endpoint"]) {
    await home.client.call("CONFIG", "SET", "cluster-preferred-endpoint-type", type);
    assert.deepEqual(await backend.commands({ db: 0, commands: [["SET", "k", type]] }), ["OK"]);
    assert.equal((await run("GET k")).output, `"${type}"`);
    await backend.end({ session: "box" });
  }
});

test("a command that was stopped while connecting does not keep the next from being stopped", async (t) => {
  const home = await start(t, "redis");
  // The first connection is held back until the second is in use.
  const dialled = [];
  const relay = createServer((near) => dialled.push(near));
  await once(relay.listen(0, "127.0.0.1"), "listening");
  t.after(() => relay.close());
  const pass = async (index) => {
    await eventually(() => dialled.length > index);
    pipeline(dialled[index], connect(home.port, "127.0.0.1"), dialled[index], () => {});
  };
  const [{ run }] = await Promise.all([backendFor(t, relay.address()), pass(0)]);
  const isBlocked = async () => /cmd=blpop/.test(await home.client.call("CLIENT", "LIST"));
  const [first, second] = [new AbortController(), new AbortController()];
  const stopped = run("SET k v", 1, first.signal);
  await eventually(() => dialled.length === 2);
  first.abort();
  const blocked = run("BLPOP jobs 0", 1, second.signal);
  await pass(2);
  await eventually(isBlocked);
  await pass(1);
  await stopped;
  second.abort();
  await eventually(async () => !(await isBlocked()));
  assert.equal((await blocked).isError, true);
  assert.doesNotMatch(await home.client.call("INFO", "keyspace"), /db1/);
});

for (const kind of ["redis", "merzdb"] as const)
  test(`the manual's read-only user reads every node of a cluster over TLS, on ${kind}`, async (t) => {
    const authority = new Authority();
    const ports = [await freePort(), await freePort()];
    const bus = [await freePort(), await freePort()];
    const optionsOf = (i) => [...authority.serverArguments(ports[i]), "--tls-cluster", "yes", "--cluster-port", bus[i]];
    const nodes = await Promise.all(
      [0, 1].map((i) => startNode(t, kind, [...optionsOf(i), "--cluster-node-timeout", 120_000])),
    );
    const manual = readFileSync(new URL("../../../docs/console.md", import.meta.url), "utf8");
    for (const [i, { client }] of nodes.entries()) {
      await client.call(.../^ACL SETUSER viewer .*/m.exec(manual)[0].split(" "));
      await client.call("CLUSTER", "ADDSLOTSRANGE", i * 8192, i * 8192 + 8191);
    }
    await nodes[0].client.call("CLUSTER", "MEET", "127.0.0.1", ports[1], bus[1]);
    await agreed(nodes);
    await nodes[0].client.call("SET", "b", "near");
    await nodes[1].client.call("SET", "a", "far");

    const { certPath: cert, keyPath: key } = authority.issue("console");
    const login = { tls: "", cacert: authority.own.certPath, cert, key, user: "viewer", pass: "PASSWORD" };
    const { backend, run } = await backendFor(t, { port: ports[0] }, login);
    const { keys, gaps } = await backend.keys({ db: 0, pattern: "*", withMemory: true });
    assert.deepEqual([keys.map((each) => each.key).sort(), gaps], [["a", "b"], []]);
    assert.deepEqual(await backend.commands({ db: 0, commands: [["GET", "a"]] }), ["far"]);
    assert.equal((await run("GET a")).output, '"far"');
  });
