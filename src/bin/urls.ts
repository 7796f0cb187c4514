import { formatEndpoint } from "../engine/transport.ts";
import type { Instance } from "../server/instance.ts";
import { tlsPort, unixSocket } from "../server/network-settings.ts";
import { pathOf } from "../server/program.ts";

const LOOPBACKS: Record<string, string | undefined> = { "0.0.0.0": "127.0.0.1", "::": "::1" };

/** The address at which a program on this machine reaches the server. */
export function localHostOf({ network }: Instance): string {
  const [host = "127.0.0.1"] = network.hosts;
  return LOOPBACKS[host] ?? host;
}

/** One for each kind of listener, without any password. */
export function urlsOf(instance: Instance): string[] {
  const { config } = instance.engine;
  const host = localHostOf(instance);
  const ports = Object.entries({ redis: instance.network.port, rediss: config.get(tlsPort) });
  const urls = ports.flatMap(([scheme, port]) => (port > 0 ? `${scheme}://${formatEndpoint({ host, port })}` : []));
  return config.get(unixSocket) ? [...urls, `unix://${pathOf(config, unixSocket)}`] : urls;
}
