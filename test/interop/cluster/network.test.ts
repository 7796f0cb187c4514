import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { createConnection } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, test } from "node:test";
import type { TLSSocket } from "node:tls";
import { promisify } from "node:util";
import { HEADER_BYTES } from "../../../src/cluster/bus/message.ts";
import { Authority } from "../../support/certificates.ts";
import { connect } from "../../support/client.ts";
import { eventually } from "../../support/eventually.ts";
import { agreed, NODE_ARGUMENTS, type Node, promoted, startNode, synced } from "../../support/peers.ts";
import { freePort } from "../../support/ports.ts";
import { startMerzdb } from "../../support/servers.ts";

const ip = (words: string) => promisify(execFile)("ip", words.split(" "));

async function formThree(nodes: Node[], addresses: [string, number][]) {
  for (const [index, range] of [
    [0, 5000],
    [5001, 10000],
    [10001, 16383],
  ].entries()) {
    await nodes[index].client.call("CLUSTER", "ADDSLOTSRANGE", ...range);
  }
  for (const [index, { client }] of nodes.entries()) {
    for (const address of addresses.slice(0, index)) await client.call("CLUSTER", "MEET", ...address);
  }
  await agreed(nodes);
}

describe("the cluster bus", { concurrency: true }, () => {
  // The two namespaces reach each other and nothing else. The test talks to the nodes through Unix sockets.
  test("in a partition between network namespaces, the minority stops taking writes (needs root)", async (t) => {
    const spaces = ["minority", "majority"].map((side) => `merzdb-${side}-${randomBytes(4).toString("hex")}`);
    for (const space of spaces) {
      await ip(`netns add ${space}`);
      t.after(() => ip(`netns delete ${space}`));
    }
    await ip(`-n ${spaces[0]} link add wire type veth peer name wire netns ${spaces[1]}`);
    for (const [side, space] of spaces.entries()) {
      for (const words of [`addr add 192.0.2.${side + 1}/24 dev wire`, "link set wire up", "link set lo up"])
        await ip(`-n ${space} ${words}`);
    }
    const addresses = [0, 1, 1, 1].map((side, index): [string, number] => [`192.0.2.${side + 1}`, 7000 + index]);
    const nodes = await Promise.all(
      addresses.map(([host, port], index) => {
        const space = spaces[Math.min(index, 1)];
        const path = join(tmpdir(), `${space}-${port}.sock`);
        const options = { wrapper: ["ip", "netns", "exec", space], address: path };
        t.after(() => rmSync(path, { force: true }));
        return startNode(
          t,
          "merzdb",
          ["--bind", host, "--port", port, "--unixsocket", path, "--protected-mode", "no"],
          options,
        );
      }),
    );
    const [lonely, , , replica] = nodes;
    await formThree(nodes, addresses);
    await replica.client.call("CLUSTER", "REPLICATE", lonely.id);
    await synced(replica);
    await agreed(nodes);
    await lonely.client.call("SET", "b", "before");
    assert.equal(await lonely.client.call("WAIT", 1, 20_000), 1);

    await ip(`-n ${spaces[0]} link set wire down`);
    await eventually(async () => assert.match(await lonely.client.raw("SET", "b", "lost"), /^-CLUSTERDOWN/));
    await promoted(replica).catch(() => assert.fail(nodes.map(({ server }) => server.log()).join("\n")));
    assert.equal(await eventually(() => replica.client.call("SET", "b", "after", "GET")), "before");
    assert.match(await lonely.client.raw("SET", "b", "lost"), /^-CLUSTERDOWN/);

    await ip(`-n ${spaces[0]} link set wire up`);
    await agreed(nodes);
    await synced(lonely);
    assert.equal(await lonely.client.raw("SET", "b", "x"), "-MOVED 3300 192.0.2.2:7003\r\n");
    await lonely.client.call("READONLY");
    assert.equal(await lonely.client.call("GET", "b"), "after");
  });

  test("speaks TLS with Redis, moves keys over it, and gives each client its own kind of port", {
    timeout: 50_000,
  }, async (t) => {
    const authority = new Authority();
    const ports = [await freePort(), await freePort(), await freePort()];
    const nodes = await Promise.all(
      ["merzdb", "redis", "merzdb"].map((kind, index) =>
        startNode(t, kind, [
          ...authority.serverArguments(ports[index]),
          "--tls-cluster",
          "yes",
          "--tls-auth-clients",
          "no",
        ]),
      ),
    );
    const [a, b] = nodes;
    await formThree(
      nodes,
      ports.map((port) => ["127.0.0.1", port]),
    );
    const secure = await connect({ port: ports[0], tls: { ...authority.issue("client"), ca: authority.own.cert } });
    t.after(() => secure.close());
    assert.equal(await secure.raw("GET", "c"), `-MOVED 7365 127.0.0.1:${ports[1]}\r\n`);
    assert.equal(await a.client.raw("GET", "c"), `-MOVED 7365 127.0.0.1:${b.server.port}\r\n`);
    await a.client.call("SET", "b", "v");
    await b.client.call("CLUSTER", "SETSLOT", 3300, "IMPORTING", a.id);
    assert.equal(await a.client.call("MIGRATE", "127.0.0.1", ports[1], "b", 0, 10_000), "OK");

    const bus = { port: ports[0] + 10_000, tls: { ca: authority.own.cert } };
    // The bus hangs up on a peer without a certificate, though clients need none here.
    await connect(bus).then(
      (anonymous) => anonymous.closed(),
      () => {},
    );
    const renewed = authority.issue("renewed");
    await a.client.call("CONFIG", "SET", "tls-cert-file", renewed.certPath, "tls-key-file", renewed.keyPath);
    const peer = await connect({ ...bus, tls: { ...bus.tls, ...renewed } });
    t.after(() => peer.close());
    assert.equal((peer.socket as TLSSocket).getPeerCertificate().subject.CN, "renewed");
  });

  test("changes to TLS and back while running", async (t) => {
    const authority = new Authority();
    const ports = [await freePort(), await freePort(), await freePort()];
    const nodes = await Promise.all(
      ports.map((port) =>
        startNode(t, "merzdb", [...authority.serverArguments(port), "--cluster-node-timeout", 30_000]),
      ),
    );
    await formThree(
      nodes,
      nodes.map((node) => ["127.0.0.1", node.server.port]),
    );
    const [a, b] = nodes;
    const listener = await b.server.connect();
    await listener.call("SUBSCRIBE", "news");
    let heard = "";
    listener.socket.on("data", (bytes) => (heard += bytes));
    const tls = { ...authority.issue("peer"), ca: authority.own.cert };
    const shakeHands = async () => (await connect({ port: a.server.port + 10_000, tls })).close();
    for (const value of ["yes", "no"]) {
      for (const { client } of nodes) await client.call("CONFIG", "SET", "tls-cluster", value);
      await eventually(async () => {
        await a.client.call("PUBLISH", "news", `TLS ${value}`);
        return heard.includes(`TLS ${value}`);
      });
      await (value === "yes" ? eventually(shakeHands) : assert.rejects(shakeHands));
      await agreed(nodes);
      assert.equal(await a.client.raw("GET", "c"), `-MOVED 7365 127.0.0.1:${b.server.port}\r\n`);
    }
  });

  test("a malformed packet closes its link and nothing else", async (t) => {
    const nodes = await Promise.all([0, 1, 2].map(() => startNode(t, "merzdb", ["--cluster-node-timeout", 30_000])));
    const [{ client, server }] = nodes;
    await formThree(
      nodes,
      nodes.map((node) => ["127.0.0.1", node.server.port]),
    );
    const links = await eventually(async () => {
      const all = (await client.call("CLUSTER", "LINKS")) as unknown[];
      return all.length === 4 && all;
    });
    const zeros = Buffer.alloc(HEADER_BYTES);
    zeros.writeUInt32BE(HEADER_BYTES, zeros.write("RCmb"));
    for (const packet of ["*1\r\n$4\r\nPING\r\n", "RCmb\0\0\0\x08", "RCmb\xff\xff\xff\xff", zeros]) {
      const peer = await connect(server.port + 10_000);
      peer.write(packet);
      assert.equal(await peer.closed(), "");
    }
    assert.deepEqual(await client.call("CLUSTER", "LINKS"), links);
    assert.equal(await client.call("SET", "b", "v"), "OK");
  });

  test("a node does not start on a damaged nodes.conf, and leaves it as it is", async (t) => {
    const { server } = await startNode(t, "merzdb");
    await server.kill("SIGTERM");
    const path = join(server.dir, "nodes.conf");
    const damaged = readFileSync(path, "latin1").replace("connected", "connected 99999");
    writeFileSync(path, damaged);
    await assert.rejects(server.restart(), /nodes.conf is damaged: line 1 has a bad slot/);
    assert.equal(readFileSync(path, "latin1"), damaged);
    await assert.rejects(
      startMerzdb([...NODE_ARGUMENTS, "--replicaof", "127.0.0.1", server.port]),
      /'replicaof' is not allowed/,
    );
  });
});

test("the bus follows bind", async (t) => {
  const { client, port } = await startNode(t, "merzdb", ["--bind", "127.0.0.1", "127.0.0.2"]);
  const reaches = (host: string) =>
    new Promise((resolve) => {
      const socket = createConnection(port + 10_000, host, () => resolve(Boolean(socket.destroy())));
      socket.on("error", () => resolve(false));
    });
  assert.equal(await reaches("127.0.0.2"), true);
  await client.call("CONFIG", "SET", "bind", "127.0.0.1");
  await eventually(async () => !(await reaches("127.0.0.2")) && (await reaches("127.0.0.1")));
});
