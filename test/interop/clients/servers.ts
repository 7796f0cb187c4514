import { after, before, describe } from "node:test";
import { type Server, startMerzdb, startRedis } from "../../support/servers.ts";

/** Declares the same tests on merzdb and on Redis, which shows that what they expect is right. */
export function onBothServers(title: string, declare: (servers: Server[]) => void, serverCount = 1): void {
  for (const [name, start] of Object.entries({ merzdb: startMerzdb, Redis: startRedis })) {
    describe(`${title} on ${name}`, () => {
      const servers: Server[] = [];
      before(async () => {
        servers.push(...(await Promise.all(Array.from({ length: serverCount }, () => start()))));
      });
      after(() => Promise.all(servers.map((server) => server.stop())));
      declare(servers);
    });
  }
}

export const addressOf = ({ port }: Server) => ({ host: "127.0.0.1", port });
