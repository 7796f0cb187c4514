import { randomInt } from "node:crypto";
import { createServer } from "node:net";

// Both ranges lie below the ports of outgoing connections, which could otherwise take a restarting server's port.
const FIRST_PORT = 10_000;
const CLUSTER_BUS_OFFSET = 10_000;

const isFree = (port: number): Promise<boolean> =>
  new Promise((resolve) => {
    const probe = createServer().on("error", () => resolve(false));
    probe.listen(port, "127.0.0.1", () => probe.close(() => resolve(true)));
  });

const handedOut = new Set<number>();

/** A loopback port that is free now, as is its cluster bus port. */
export async function freePort(): Promise<number> {
  for (let attempt = 0; attempt < 100; attempt++) {
    const port = FIRST_PORT + randomInt(CLUSTER_BUS_OFFSET);
    if (handedOut.has(port)) continue;
    handedOut.add(port);
    if ((await isFree(port)) && (await isFree(port + CLUSTER_BUS_OFFSET))) return port;
  }
  throw new Error("Found no free port on 127.0.0.1");
}
