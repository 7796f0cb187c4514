import type { Client } from "./client.ts";
import type { ClientFacts, ClientType } from "./feature.ts";

export function factsOf(client: Client): ClientFacts[] {
  const all: ClientFacts[] = [];
  for (const feature of client.engine.catalog.features) {
    const facts = feature.describeClient?.(client);
    if (facts !== undefined) all.push(facts);
  }
  return all;
}

export function clientType(client: Client): ClientType {
  let type: ClientType = "normal";
  for (const feature of client.engine.catalog.features) type = feature.describeClient?.(client)?.type ?? type;
  return type;
}
