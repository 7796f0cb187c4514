import { clientFields } from "../commands/connection/description.ts";
import type { Client } from "../engine/client.ts";
import { clientMemoryBytes } from "../engine/client-buffers.ts";
import { clientType } from "../engine/client-facts.ts";
import type { Engine } from "../engine/engine.ts";
import { maxMemory } from "../engine/memory-limit.ts";
import { Admission } from "./admission.ts";
import { idleTimeout, maxMemoryClients } from "./network-settings.ts";

/** A lower `maxmemory-clients` would close even the client that came to raise it. */
const MIN_LIMIT_BYTES = 128 * 1024;
const IDLE_SWEEP_MS = 500;

/** When a client was last seen to be waiting for a reason, or to have sent part of a request. */
interface Activity {
  readonly atMs: number;
  readonly inputBytes: number;
}

/** Closes idle clients, and the largest ones when all together take too much memory. */
export class ClientLimits {
  evictedClients = 0;
  private readonly clients: ReadonlySet<Client>;
  private readonly activities = new WeakMap<Client, Activity>();
  private sweptMs = 0;

  constructor(private readonly engine: Engine) {
    this.clients = engine.service(Admission).clients;
    engine.hooks.tick.add((nowMs) => {
      this.evictLargest();
      this.closeIdle(nowMs);
    });
    engine.hooks.statisticsReset.add(() => {
      this.evictedClients = 0;
    });
  }

  private evictLargest(): void {
    const { config, host } = this.engine;
    const { amount, isPercent } = config.get(maxMemoryClients);
    const limitBytes = isPercent ? (config.get(maxMemory) * amount) / 100 : amount;
    if (limitBytes === 0) return;
    const isCounted = (client: Client): boolean => client.isEvictable && !client.isInternal;
    let excessBytes = -Math.max(limitBytes, MIN_LIMIT_BYTES);
    for (const client of this.clients) if (isCounted(client)) excessBytes += clientMemoryBytes(client);
    if (excessBytes <= 0) return;
    const counted = [...this.clients].filter(isCounted).sort((a, b) => clientMemoryBytes(b) - clientMemoryBytes(a));
    const replicas = new Set(counted.filter((client) => clientType(client) === "replica"));
    for (const replica of replicas) excessBytes -= clientMemoryBytes(replica);
    for (const client of counted) {
      if (excessBytes <= 0) return;
      if (replicas.has(client)) continue;
      const sizeBytes = clientMemoryBytes(client);
      host.log("notice", `Evicting client ${client.id}, which takes ${sizeBytes} bytes (maxmemory-clients)`);
      excessBytes -= sizeBytes;
      this.evictedClients++;
      client.close();
    }
  }

  private closeIdle(nowMs: number): void {
    const timeoutMs = this.engine.config.get(idleTimeout) * 1000;
    if (timeoutMs === 0 || Math.abs(nowMs - this.sweptMs) < IDLE_SWEEP_MS) return;
    this.sweptMs = nowMs;
    for (const client of this.clients) {
      const { inputBytes, isHeld } = client;
      const { atMs = 0, inputBytes: earlierBytes = 0 } = this.activities.get(client) ?? {};
      const isDue = nowMs - Math.max(client.lastActiveMs, atMs) > timeoutMs;
      if (isHeld || inputBytes !== earlierBytes || (isDue && isListener(client))) {
        this.activities.set(client, { atMs: nowMs, inputBytes });
      } else if (isDue) {
        this.engine.host.log("verbose", `Closing idle client ${client.id}`);
        client.closeAfterReply();
      }
    }
  }
}

/** Subscribers, monitors and replicas have nothing to say. */
function isListener(client: Client): boolean {
  return client.isInternal || clientType(client) !== "normal" || String(clientFields(client).flags).includes("O");
}
