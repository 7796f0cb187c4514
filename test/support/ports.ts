import { randomInt } from "node:crypto";
import { createSocket } from "node:dgram";
import { createServer } from "node:net";

// Both ranges lie below the ports of outgoing connections, which could otherwise take a restarting server's port.
const FIRST_PORT = 10_000;
const CLUSTER_BUS_OFFSET = 10_000;

const isFree = (port: number): Promise<boolean> =>
  new Promise((resolve) => {
    const probe = createServer().on("error", () => resolve(false));
    probe.listen(port, "127.0.0.1", () => probe.close(() => resolve(true)));
  });

/** Holds the UDP port of that number until this process ends, so that no other test is given it while it is idle. */
const reserve = (port: number): Promise<boolean> =>
  new Promise((resolve) => {
    const socket = createSocket("udp4").unref();
    socket.on("error", () => socket.close(() => resolve(false)));
    socket.bind(port, "127.0.0.1", () => resolve(true));
  });

const claim = async (port: number): Promise<boolean> =>
  (await reserve(port)) && (await isFree(port)) && (await isFree(port + CLUSTER_BUS_OFFSET));

/** The first of `count` consecutive loopback ports that are free, as are their cluster bus ports. */
export async function freePorts(count: number): Promise<number> {
  for (let attempt = 0; attempt < 100; attempt++) {
    const first = FIRST_PORT + randomInt(CLUSTER_BUS_OFFSET - count);
    const claims = await Promise.all(Array.from({ length: count }, (_, index) => claim(first + index)));
    if (claims.every(Boolean)) return first;
  }
  throw new Error("Found no free port on 127.0.0.1");
}

export const freePort = (): Promise<number> => freePorts(1);
