import type { Engine } from "../../engine/engine.ts";
import type { HostWithNetwork, LinkNetwork } from "./link.ts";
import { NodeNetwork } from "./node-network.ts";

/** How an engine reaches other servers, and they reach it: `engine.service(Links)`. */
export class Links {
  readonly network: LinkNetwork;
  /** The port where it serves clients, or 0. Whoever listens there sets this. */
  ownPort: (isTls: boolean) => number = () => 0;

  constructor({ host, config }: Engine) {
    this.network = (host as HostWithNetwork).linkNetwork ?? new NodeNetwork(config);
  }
}
