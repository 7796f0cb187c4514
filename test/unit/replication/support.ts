import assert from "node:assert/strict";
import type { Link } from "../../../src/engine/transport.ts";
import { Block } from "../../../src/memory/block.ts";
import { Replication } from "../../../src/replication/replication.ts";
import { CLIENT_PORT, type SimulatedNode, Simulation } from "../../support/simulation/simulation.ts";

export const replicationOf = (node: SimulatedNode) => node.engine.service(Replication);

export const follow = (replica: SimulatedNode, primary: { host: string }) =>
  replica.call("REPLICAOF", primary.host, CLIENT_PORT);

export function isCaughtUp(primary: SimulatedNode, replica: SimulatedNode) {
  const [ours, theirs] = [primary, replica].map(replicationOf);
  return theirs.upstream?.isUp === true && theirs.history.id === ours.history.id && theirs.offset === ours.offset;
}

/** A primary, and replicas that have caught up with it. */
export async function startGroup(replicaCount = 1, settings: Record<string, string> = {}, seed = 1) {
  const simulation = new Simulation(seed);
  const { clock, network, nodes } = simulation;
  const start = (more = {}) => simulation.start({ "enable-debug-command": "yes", ...settings, ...more });
  const primary = await start();
  for (let count = 0; count < replicaCount; count++) await start({ replicaof: `${primary.host} ${CLIENT_PORT}` });
  const caughtUp = (top = primary) => clock.until(() => nodes.every((node) => node === top || isCaughtUp(top, node)));
  await caughtUp();
  return { simulation, clock, network, nodes, primary, replica: nodes[1], start, caughtUp };
}

export async function assertSameDigest(first: SimulatedNode, ...others: SimulatedNode[]) {
  const expected = await first.call("DEBUG", "DIGEST");
  for (const node of others) assert.equal(await node.call("DEBUG", "DIGEST"), expected, `the data of ${node.host}`);
}

/** A primary that says what the test tells it to. `answer` gives the reply to each PSYNC. */
export async function startScriptedPrimary({ network }: Simulation, answer: (request: string) => string) {
  const primary = {
    host: "10.0.9.9",
    link: undefined as unknown as Link,
    send: (bytes: string) => primary.link.lend(Buffer.from(bytes, "latin1")),
  };
  await network.viewFrom(primary.host).listen({ host: primary.host, port: CLIENT_PORT }, false, (link) => {
    let request = "";
    let isAnswered = false;
    primary.link = link;
    return {
      received(block, length) {
        request += block.bytes.toString("latin1", 0, length);
        const wordCount = Number(/^\*(\d+)/.exec(request)?.[1]);
        if (isAnswered || request.split("\r\n").length !== 2 + 2 * wordCount) return;
        isAnswered = request.includes("PSYNC");
        primary.send(isAnswered ? answer(request) : "+OK\r\n");
        request = "";
      },
      closed() {},
    };
  });
  return primary;
}

/** A connection that shows the bytes that it gets. */
export function connectRaw({ engine }: SimulatedNode) {
  const peer = {
    received: "",
    isClosed: false,
    send: (text: string) => engine.networking.receive(client, new Block(Buffer.from(text, "latin1")), text.length),
  };
  const client = engine.connect({
    address: "10.0.9.8:1",
    localAddress: "",
    backlogBytes: 0,
    send(output) {
      peer.received += output.block.bytes.toString("latin1", 0, output.length);
      output.length = 0;
    },
    close() {
      peer.isClosed = true;
    },
  });
  return peer;
}
