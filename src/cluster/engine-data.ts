import type { Engine } from "../engine/engine.ts";
import { PubSub } from "../engine/messaging/pubsub.ts";
import { Bytes } from "../memory/bytes.ts";
import { Replication } from "../replication/replication.ts";
import { pingPeriod } from "../replication/settings.ts";
import type { DataPlane } from "./host.ts";
import { endpointOf } from "./node-connections.ts";
import type { NodeAddress } from "./state/node.ts";

const PAUSE_PURPOSE = "cluster failover";

/**
 * An engine as the cluster protocol sees it. The bus goes on while a script or MIGRATE lets the event loop turn,
 * but what it asks of the data waits for that command to end.
 */
export class EngineData implements DataPlane {
  private readonly replication: Replication;

  constructor(
    private readonly engine: Engine,
    private readonly onRoutesChanged: () => void,
  ) {
    this.replication = engine.service(Replication);
  }

  replicationOffset(): number {
    return this.replication.offset;
  }

  primarySilenceMs(): number {
    return this.engine.host.elapsedMs() - (this.replication.upstream?.lastContactSteadyMs ?? -Infinity);
  }

  isHalted(): boolean {
    return this.replication.upstream?.isHalted === true;
  }

  pingPeriodMs(): number {
    return this.engine.config.get(pingPeriod) * 1000;
  }

  replicate(primary: NodeAddress | undefined): void {
    this.engine.scheduler.whenFree(() => {
      if (!primary) return this.replication.promote();
      this.replication.follow(endpointOf(this.engine, primary));
    });
  }

  pauseWrites(durationMs: number, onPaused: () => void): void {
    this.engine.scheduler.whenFree(() => {
      this.replication.pauseWrites(PAUSE_PURPOSE, this.engine.host.nowMs() + durationMs);
      onPaused();
    });
  }

  resumeWrites(): void {
    this.engine.scheduler.whenFree(() => this.replication.resumeWrites(PAUSE_PURPOSE));
  }

  hasKeys(slot: number): boolean {
    return this.engine.keyspace.databases[0].store.countKeysInSlot(slot) > 0;
  }

  deliver(channel: Buffer, message: Buffer, isShard: boolean): void {
    this.engine.service(PubSub).publish(Bytes.from(channel), Bytes.from(message), isShard);
  }

  routesChanged(): void {
    this.engine.scheduler.whenFree(this.onRoutesChanged);
  }
}
