import { Server } from "../../../support/recording-engine.ts";

/** An engine with an index "idx". `definition` follows the name in FT.CREATE. */
export function withIndex(definition: string) {
  const server = new Server();
  server.call("FT.CREATE", "idx", ...definition.split(" "));
  const search = (query: string, ...options) => server.call("FT.SEARCH", "idx", query, "DIALECT", 2, ...options);
  return {
    server,
    search,
    /** The keys that match, in the order of the results. */
    find: (query: string, ...options) => search(query, "NOCONTENT", "LIMIT", 0, 10_000, ...options).slice(1),
    info: (name: string) => {
      const items = server.call("FT.INFO", "idx");
      return items[items.indexOf(name) + 1];
    },
  };
}

export const utf8 = (text: string) => Buffer.from(text).toString("latin1");
