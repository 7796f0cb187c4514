import { formatEndpoint } from "../engine/transport.ts";
import type { Instance } from "../server/instance.ts";
import { tlsPort, unixSocket } from "../server/network-settings.ts";
import { httpPort, pathOf } from "../server/program.ts";

const LOOPBACKS: Record<string, string | undefined> = { "0.0.0.0": "127.0.0.1", "::": "::1" };

/** The address at which a program on this machine reaches the server. */
export function localHostOf({ network }: Instance): string {
  const [host = "127.0.0.1"] = network.hosts;
  return LOOPBACKS[host] ?? host;
}

/** That of the REST API, if it is on. */
export function httpUrlOf(instance: Instance): string | undefined {
  const port = instance.engine.config.get(httpPort);
  return port > 0 ? `http://${formatEndpoint({ host: localHostOf(instance), port })}` : undefined;
}

/** One for each kind of listener that speaks RESP, without any password. */
export function urlsOf(instance: Instance): string[] {
  const { config } = instance.engine;
  const host = localHostOf(instance);
  const ports = Object.entries({ redis: instance.network.port, rediss: config.get(tlsPort) });
  const urls = ports.flatMap(([scheme, port]) => (port > 0 ? `${scheme}://${formatEndpoint({ host, port })}` : []));
  return config.get(unixSocket) ? [...urls, `unix://${pathOf(config, unixSocket)}`] : urls;
}
