import type { Feature } from "../../engine/feature.ts";
import { Notifications, notifyKeyspaceEvents } from "../../engine/messaging/notifications.ts";
import { PubSub } from "../../engine/messaging/pubsub.ts";
import { Tracking, trackingTableMaxKeys } from "../../engine/messaging/tracking.ts";
import { pubsubCommands } from "./pubsub.ts";
import * as trackingCommands from "./tracking.ts";

export const pubsub: Feature = {
  commands: pubsubCommands,
  settings: [notifyKeyspaceEvents],
  info: {
    clients: (engine) => ({ pubsub_clients: engine.service(PubSub).subscriberCount }),
    stats(engine) {
      const { channel, pattern, shard } = engine.service(PubSub).topics;
      return { pubsub_channels: channel.size, pubsub_patterns: pattern.size, pubsubshard_channels: shard.size };
    },
  },
  describeClient({ subscriptions }) {
    if (!subscriptions) return undefined;
    const { channel, pattern, shard } = subscriptions;
    return { type: "pubsub", flags: "P", fields: { sub: channel.size, psub: pattern.size, ssub: shard.size } };
  },
  start(engine) {
    engine.config.watch(notifyKeyspaceEvents, (letters) => engine.service(Notifications).configure(letters));
  },
};

export const clientSideCaching: Feature = {
  commands: Object.values(trackingCommands),
  settings: [trackingTableMaxKeys],
  info: {
    clients: (engine) => ({ tracking_clients: engine.service(Tracking).trackers.size }),
    stats(engine) {
      const { table, broadcasts } = engine.service(Tracking);
      return {
        tracking_total_keys: table.keyCount,
        tracking_total_items: table.itemCount,
        tracking_total_prefixes: broadcasts.size,
      };
    },
  },
  describeClient({ engine, id }) {
    const tracker = engine.service(Tracking).trackers.get(id);
    if (!tracker) return undefined;
    const flags = `t${tracker.isRedirectBroken ? "R" : ""}${tracker.mode === "bcast" ? "B" : ""}`;
    return { flags, fields: { redir: tracker.redirectId } };
  },
};
