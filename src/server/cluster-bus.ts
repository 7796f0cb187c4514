import { ClusterService } from "../cluster/service.ts";
import type { Feature } from "../engine/feature.ts";
import { Network } from "./network.ts";
import { bind } from "./network-settings.ts";

/** A cluster node joins in once its data is loaded, on the addresses where it serves clients. */
export const clusterBus: Feature = {
  async open(engine) {
    if (!engine.keyspace.isSharded) return;
    const service = engine.service(ClusterService);
    await service.listen(engine.service(Network).hosts);
    service.start();
    engine.config.watch(bind, () => service.rebind(engine.service(Network).hosts));
  },
  async close(engine) {
    if (engine.keyspace.isSharded) engine.service(ClusterService).close();
  },
};
