import { once } from "node:events";
import { connect } from "node:net";
import { encodeCommand } from "../../test/support/resp.ts";
import type { Server } from "../../test/support/servers.ts";
import { bytesEach } from "../memory.ts";
import type { Suite } from "../suite.ts";
import { random, sequence } from "../template.ts";

const ENTRIES = 500_000;
const FIELDS = ["sensor", "1234", "reading", "0123456789abcdef"];
const preload = [{ send: ["XADD", "log", `1${sequence(ENTRIES)}-0`, ...FIELDS], count: ENTRIES, connections: 1 }];
const queue = (entriesEach: number) => ({
  setUp: [
    ["DEL", "queue"],
    ["XGROUP", "CREATE", "queue", "workers", "0", "MKSTREAM"],
  ],
  refill: {
    send: Array(entriesEach).fill(["XADD", "queue", "MAXLEN", "~", ENTRIES, "*", ...FIELDS]),
    count: 200_000 / entriesEach,
  },
  mustHit: true,
});

/** Subscribers that read and discard. */
async function subscribe({ port }: Server, count: number): Promise<() => void> {
  const sockets = Array.from({ length: count }, () => connect(port, "127.0.0.1"));
  for (const socket of sockets) socket.write(encodeCommand(["SUBSCRIBE", "news"]));
  await Promise.all(sockets.map((socket) => once(socket, "data")));
  return () => {
    for (const socket of sockets) socket.destroy();
  };
}

export default {
  title: "Transactions, streams and pub/sub",
  target: "2x",
  workloads: [
    {
      name: "MULTI/EXEC",
      send: [["MULTI"], ["INCR", `n:${random(1e5)}`], ["SET", `k:${random(1e5)}`, "0123456789abcdef"], ["EXEC"]],
    },
    { name: "XRANGE of 10", send: ["XRANGE", "log", `1${random(ENTRIES)}`, "+", "COUNT", 10], preload },
    { name: "XADD", send: ["XADD", "events", "*", ...FIELDS] },
    { name: "XADD MAXLEN ~", send: ["XADD", "capped", "MAXLEN", "~", 10_000, "*", ...FIELDS] },
    {
      name: "XREADGROUP of 1",
      send: ["XREADGROUP", "GROUP", "workers", `w${random(10)}`, "COUNT", 1, "STREAMS", "queue", ">"],
      ...queue(1),
    },
    {
      name: "XREADGROUP of 10",
      send: ["XREADGROUP", "GROUP", "workers", `w${random(10)}`, "COUNT", 10, "STREAMS", "queue", ">"],
      ...queue(10),
    },
    {
      name: "PUBLISH to 100 subscribers",
      send: ["PUBLISH", "news", "0123456789abcdef"],
      prepare: (server) => subscribe(server, 100),
      mustHit: true,
    },
  ],
  measurements: [
    bytesEach("one large stream", 2e6, () => ["XADD", "events", "*", ...FIELDS]),
    bytesEach("streams of 10 entries", 1e6, (count) => [
      "XADD",
      `events:${sequence(Math.ceil(count / 10))}`,
      "*",
      ...FIELDS,
    ]),
  ],
} satisfies Suite;
