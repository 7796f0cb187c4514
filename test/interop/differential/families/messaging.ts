// What one connection can compare. Deliveries between connections are compared in ../../messaging.test.ts.
import type { Argument } from "../../../support/resp.ts";
import { exact, type Family, weighted } from "../family.ts";
import type { Generator } from "../generator.ts";

function trackingOptions(g: Generator): Argument[] {
  const options = [["BCAST"], ["BCAST"], ["OPTIN"], ["OPTOUT"], ["NOLOOP"], ["PREFIX", "p"], ["REDIRECT", 99999]];
  return g.shuffled<Argument[]>(options).slice(0, g.int(0, 3)).flat();
}

const trackingStep = (g: Generator): Argument[] =>
  g.pick([
    ["CLIENT", "TRACKING", "ON", ...trackingOptions(g)],
    ["CLIENT", "CACHING", g.pick(["YES", "NO"])],
    ["CLIENT", "GETREDIR"],
    ["PING"],
  ]);

export default {
  forms: [
    (g) => [g.pick(["PUBLISH", "SPUBLISH"]), g.value(), g.value()],
    (g) => ["PUBSUB", g.pick(["CHANNELS", "SHARDCHANNELS"]), ...g.maybe(g.glob())],
    (g) => ["PUBSUB", g.pick(["NUMSUB", "SHARDNUMSUB"]), ...g.many(0, 3, () => g.value())],
    () => ["PUBSUB", "NUMPAT"],
    weighted(2, (g) => [
      ["CLIENT", "TRACKING", "ON", ...trackingOptions(g)],
      ...g.many(0, 3, () => exact(...trackingStep(g))),
      exact("CLIENT", "TRACKINGINFO"),
      exact("CLIENT", "TRACKING", "OFF"),
    ]),
  ],
  avoid: { PUBSUB: (command) => command[1]?.includes("\0") === true },
} satisfies Family;
