import type { Engine } from "../../engine/engine.ts";
import type { Link } from "../../engine/transport.ts";
import { Persistence } from "../../persistence/persistence.ts";
import { appendFsync } from "../../persistence/settings.ts";
import type { History } from "../history.ts";
import { encodeRequests } from "../peer.ts";

/** Tells the primary how much of its stream has been applied, and how much of that the AOF has on disk. */
export class Acknowledger {
  /** Set by REPLCONF GETACK. */
  isAsked = false;
  private syncedOffset = -1;
  private isSyncing = false;
  private isStopped = false;

  constructor(
    private readonly engine: Engine,
    private readonly history: History,
    private readonly link: Link,
    /** The name that the primary knows REPLCONF by. */
    private readonly replconf: string,
  ) {}

  /** After each part of the stream. */
  answer(): void {
    if (!this.isAsked) return;
    this.isAsked = false;
    this.send();
    if (this.engine.config.get(appendFsync) === "always") this.syncAof();
  }

  beat(): void {
    this.send();
    if (this.engine.config.get(appendFsync) !== "no") this.syncAof();
  }

  stop(): void {
    this.isStopped = true;
  }

  private send(): void {
    // What it acknowledges then survives the death of this process.
    this.engine.keyspace.propagation.flush();
    const synced = this.syncedOffset < 0 ? [] : ["FACK", this.syncedOffset];
    this.link.lend(encodeRequests([this.replconf, "ACK", this.history.offset, ...synced]));
  }

  private async syncAof(): Promise<void> {
    const { aof } = this.engine.service(Persistence);
    const { offset } = this.history;
    if (!aof.isEnabled || this.isSyncing || offset === this.syncedOffset) return;
    this.isSyncing = true;
    const isDurable = await aof.sync();
    this.isSyncing = false;
    if (!isDurable || this.isStopped) return;
    this.syncedOffset = offset;
    this.send();
    if (this.engine.config.get(appendFsync) === "always") this.syncAof();
  }
}
