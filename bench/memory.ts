import { setTimeout as sleep } from "node:timers/promises";
import type { Server } from "../test/support/servers.ts";
import { fill } from "./load.ts";
import type { Context, Fill, Measurement } from "./suite.ts";
import { residentBytes } from "./usage.ts";

/** Resident bytes, once background work such as a table's growth has had time to end. */
export async function settledBytes(server: Server, waitMs = 2000): Promise<number> {
  await sleep(waitMs);
  return residentBytes(server.pid);
}

/** Resident memory above idle, for each time that the fill runs: a key, or a member of one large key. */
export function bytesEach(name: string, count: number, send: (count: number) => Fill["send"]): Measurement {
  return {
    name,
    async measure({ start, scaled }: Context): Promise<Record<string, number>> {
      const server = await start();
      const idleBytes = await settledBytes(server, 500);
      await fill(server.port, { send: send(scaled(count)), count: scaled(count) });
      const bytes = (await settledBytes(server)) - idleBytes;
      return { "resident bytes each": bytes / scaled(count), "idle MB": idleBytes / 1e6 };
    },
  };
}
