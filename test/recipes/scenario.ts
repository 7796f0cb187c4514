import { randomUUID } from "node:crypto";
import { it } from "node:test";
import type { Peer, Target } from "./targets.ts";

/** Longer than any test takes, however loaded the machine is. */
export const FOREVER_MS = 600_000;

interface Stage extends Omit<Target, "connect"> {
  /** Three competing clients. */
  peers: Peer[];
  /** A name that no other test uses. */
  name: string;
}

export type Scenario = (title: string, body: (stage: Stage) => Promise<void>) => void;

export function scenariosOn(target: () => Target): Scenario {
  return (title, body) =>
    it(title, { timeout: 60_000 }, async () => {
      const { connect, ...rest } = target();
      const peers = await Promise.all(times(3, connect));
      // Leases do not keep a process alive, and an embedded instance has no socket that would.
      const keepAlive = setTimeout(() => {}, 60_000);
      try {
        await body({ ...rest, peers, name: randomUUID() });
      } finally {
        clearTimeout(keepAlive);
        for (const peer of peers) peer.die();
      }
    });
}

export function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

/** A promise that the test resolves when it chooses. */
export function gate() {
  let open: (value?: unknown) => void = () => {};
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

/** The values of the calls that did not reject. */
export async function survivors<T>(calls: Promise<T>[]): Promise<T[]> {
  return (await Promise.allSettled(calls)).flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
}

/** Counts the scripts that a peer runs from now on. */
export function countScripts({ client }: Peer): () => number {
  const method = "call" in client ? "call" : "sendCommand";
  const send = client[method];
  let count = 0;
  client[method] = (...words) => {
    if (words.flat().includes("evalsha")) count++;
    return send.apply(client, words);
  };
  return () => count;
}
