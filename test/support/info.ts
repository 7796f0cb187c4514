import type { Client } from "./client.ts";

/** The fields of INFO, or of its given sections. */
export async function info(
  client: { call(...words: string[]): Promise<unknown> },
  ...sections: string[]
): Promise<Record<string, string>> {
  const text = String(await client.call("INFO", ...sections));
  return Object.fromEntries([...text.matchAll(/^([^#:\r\n]+):(.*)$/gm)].map(([, name, value]) => [name, value]));
}

/** The Redis version that a server reports, such as "7.0.15". */
export const redisVersion = async (client: Client): Promise<string> => (await info(client, "server")).redis_version;

export const isAtLeast = (version: string, wanted: string): boolean =>
  version.localeCompare(wanted, "en", { numeric: true }) >= 0;
