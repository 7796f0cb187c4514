import type { Client } from "./client.ts";
import type { ClientFacts, ClientType } from "./feature.ts";

export function factsOf(client: Client): ClientFacts[] {
  return client.engine.catalog.features.flatMap((feature) => feature.describeClient?.(client) ?? []);
}

export function clientType(client: Client): ClientType {
  let type: ClientType = "normal";
  for (const feature of client.engine.catalog.features) type = feature.describeClient?.(client)?.type ?? type;
  return type;
}
