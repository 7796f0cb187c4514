// One suite for every client and server. Choose among them by test file, or with --test-name-pattern.
import { after, before, describe } from "node:test";
import type { Server } from "../support/servers.ts";
import { cacheScenarios } from "./cache.ts";
import { delayQueueScenarios } from "./delay-queue.ts";
import { exampleScenarios } from "./examples.ts";
import { idScenarios } from "./ids.ts";
import { funnelScenarios, slidingWindowScenarios } from "./limiters.ts";
import { lockScenarios } from "./lock.ts";
import { optimisticScenarios } from "./optimistic.ts";
import { scenariosOn } from "./scenario.ts";
import { serverTarget, type Target } from "./targets.ts";

const RECIPES = {
  lock: lockScenarios,
  "optimistic update": optimisticScenarios,
  "delay queue": delayQueueScenarios,
  "sliding window": slidingWindowScenarios,
  funnel: funnelScenarios,
  ids: idScenarios,
  cache: cacheScenarios,
  example: exampleScenarios,
};

export function recipeScenarios(label: string, target: () => Target): void {
  const scenario = scenariosOn(target);
  for (const [recipe, declare] of Object.entries(RECIPES)) {
    declare((title, body) => scenario(`${label}: ${recipe}: ${title}`, body));
  }
}

export function describeOnServers(title: string, clients, start: () => Promise<Server[]>, hasBloom: boolean): void {
  // Much of each test is waiting, so a few run at once.
  describe(title, { concurrency: 6 }, () => {
    let servers: Server[] = [];
    before(async () => {
      servers = await start();
    });
    after(() => Promise.all(servers.map((server) => server.stop())));
    for (const [label, connect] of Object.entries(clients)) {
      recipeScenarios(label, () => serverTarget(connect, servers[0], hasBloom));
    }
  });
}
