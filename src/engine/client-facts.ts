import type { Client } from "./client.ts";
import type { ClientFacts, ClientType } from "./feature.ts";

export function factsOf(client: Client): ClientFacts[] {
  return client.engine.catalog.features.flatMap((feature) => feature.describeClient?.(client) ?? []);
}

export function clientType(client: Client): ClientType {
  return factsOf(client).findLast(({ type }) => type)?.type ?? "normal";
}
