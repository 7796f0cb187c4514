import { clusterEnabled } from "../cluster/settings.ts";
import { Engine, type EngineOptions } from "../engine/engine.ts";
import type { Catalog } from "../engine/feature.ts";
import type { Host } from "../engine/host.ts";
import { Config, type Directive } from "../settings/config.ts";
import { Network } from "./network.ts";

/** An engine with its sockets and files, from start to shutdown. The server and the embedding API each run one. */
export class Instance {
  readonly engine: Engine;
  readonly network: Network;
  /** Settles when the instance has closed, by `close` or by SHUTDOWN. */
  readonly closed: Promise<void>;
  private beginClosing: () => void = () => {};

  constructor(catalog: Catalog, directives: readonly Directive[], host: Host, options?: EngineOptions) {
    const config = new Config(catalog.settingsByName);
    config.load(directives);
    this.engine = new Engine(catalog, config, host, { isSharded: config.get(clusterEnabled), ...options });
    this.network = this.engine.service(Network);
    this.closed = new Promise<void>((resolve) => {
      this.beginClosing = resolve;
    }).then(() => {
      this.network.stopListening();
      return this.engine.close();
    });
    this.engine.hooks.shutdown.add(this.beginClosing);
  }

  /** Loads the data. Listen first, so that clients hear LOADING meanwhile. */
  async open(): Promise<void> {
    for (const feature of this.engine.catalog.features) await feature.open?.(this.engine);
  }

  close(): Promise<void> {
    this.beginClosing();
    return this.closed;
  }
}
