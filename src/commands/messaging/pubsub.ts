import type { Call } from "../../engine/call.ts";
import { type Command, family } from "../../engine/command.ts";
import type { Engine } from "../../engine/engine.ts";
import { keyAt, keysFrom } from "../../engine/key-spec.ts";
import { maxMemory, maxMemoryPolicy } from "../../engine/memory-limit.ts";
import { KIND_PREFIX, PubSub, TOPIC_KINDS, type TopicKind } from "../../engine/messaging/pubsub.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { matchesGlob } from "../../structures/glob.ts";
import { checkArgumentLimit } from "../subcommand-error.ts";

const command = family("pubsub");
const FLAGS = ["pubsub", "loading", "stale"] as const;

const NOUNS = {
  channel: ["channel", "channels"],
  pattern: ["pattern", "the channels that match patterns"],
  shard: ["shardchannel", "shard channels"],
} as const;

/** Names stay as long as their subscribers, and no eviction makes room for them beforehand. */
function checkRoom({ config, memory }: Engine, sizeBytes: number): void {
  const limitBytes = config.get(maxMemory) || Infinity;
  const keptBytes = config.get(maxMemoryPolicy) === "noeviction" ? memory.usedBytes : 0;
  if (keptBytes + sizeBytes > limitBytes)
    throw new ReplyError("OOM command not allowed when used memory > 'maxmemory'.");
}

function subscriptionCommands(kind: TopicKind): Command[] {
  const [word, plural] = NOUNS[kind];
  const keys = kind === "shard" ? [keysFrom(1, "not_key")] : [];
  return [
    command({
      name: `${KIND_PREFIX[kind]}subscribe`,
      summary: `Listens for messages on ${plural}.`,
      since: kind === "shard" ? "7.0.0" : "2.0.0",
      complexity: `O(N) for N ${plural}`,
      arguments: `${word} [${word} ...]`,
      arity: -2,
      flags: [...FLAGS, "denyoom", "noscript"],
      keys,
      run({ args, client, engine, origin }) {
        if (kind === "shard" && origin !== "client")
          throw new ReplyError("ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client");
        checkRoom(engine, args.sizeBytes);
        for (let index = 1; index < args.count; index++) engine.service(PubSub).subscribe(client, kind, args.at(index));
      },
    }),
    command({
      name: `${KIND_PREFIX[kind]}unsubscribe`,
      summary: `Stops listening on ${plural}: those given, or all.`,
      since: kind === "shard" ? "7.0.0" : "2.0.0",
      complexity: `O(N) for N ${plural}`,
      arguments: `[${word} [${word} ...]]`,
      arity: -1,
      flags: [...FLAGS, "noscript"],
      keys,
      run({ args, client, engine }) {
        const pubsub = engine.service(PubSub);
        if (args.count === 1) pubsub.unsubscribeAll(client, kind);
        for (let index = 1; index < args.count; index++) pubsub.unsubscribe(client, kind, args.at(index));
      },
    }),
  ];
}

function publish({ args, engine, reply }: Call, isShard: boolean): void {
  const pubsub = engine.service(PubSub);
  const channel = args.at(1);
  const message = args.at(2);
  reply.integer(pubsub.publish(channel, message, isShard));
  // In a cluster the bus reaches the replicas too.
  if (engine.keyspace.isSharded) pubsub.published.run({ channel, message, isShard });
  else engine.keyspace.propagation.message(args);
}

function channelCommands(kind: "channel" | "shard"): Command[] {
  const [word, plural] = NOUNS[kind];
  const isShard = kind === "shard";
  const prefix = isShard ? "pubsub|shard" : "pubsub|";
  return [
    command({
      name: `${KIND_PREFIX[kind]}publish`,
      summary: `Sends a message to those who listen on one of the ${plural}, and returns how many got it.`,
      since: isShard ? "7.0.0" : "2.0.0",
      complexity: "O(N+M) for N subscribers and M patterns",
      arguments: `${word} message`,
      arity: 3,
      flags: [...FLAGS, "fast", "may_replicate"],
      keys: isShard ? [keyAt(1, "not_key")] : [],
      run: (call) => publish(call, isShard),
    }),
    command({
      name: `${prefix}channels`,
      summary: `Lists the ${plural} that have subscribers.`,
      since: isShard ? "7.0.0" : "2.8.0",
      complexity: `O(N) for N ${plural}`,
      arguments: "[pattern]",
      arity: -2,
      flags: [...FLAGS],
      run({ args, engine, reply }) {
        checkArgumentLimit(args, 3);
        const names = Array.from(engine.service(PubSub).topics[kind], ([name]) => name);
        reply.texts(names.filter((name) => args.count === 2 || matchesGlob(args.at(2), name)).map(String));
      },
    }),
    command({
      name: `${prefix}numsub`,
      summary: `Counts the subscribers of ${plural}.`,
      since: isShard ? "7.0.0" : "2.8.0",
      complexity: `O(N) for N ${plural}`,
      arguments: `[${word} [${word} ...]]`,
      arity: -2,
      flags: [...FLAGS],
      run({ args, engine, reply }) {
        const topics = engine.service(PubSub).topics[kind];
        reply.array((args.count - 2) * 2);
        for (let index = 2; index < args.count; index++) {
          reply.bulk(args.at(index));
          reply.integer(topics.get(args.at(index))?.clients.size ?? 0);
        }
      },
    }),
  ];
}

const numpat = command({
  name: "pubsub|numpat",
  summary: "Counts the patterns that have subscribers.",
  since: "2.8.0",
  complexity: "O(1)",
  arity: 2,
  flags: [...FLAGS],
  run({ engine, reply }) {
    reply.integer(engine.service(PubSub).topics.pattern.size);
  },
});

export const pubsubCommands = [
  ...TOPIC_KINDS.flatMap(subscriptionCommands),
  ...channelCommands("channel"),
  ...channelCommands("shard"),
  numpat,
];
