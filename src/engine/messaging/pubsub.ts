import type { Bytes } from "../../memory/bytes.ts";
import type { Reply } from "../../protocol/reply.ts";
import { BytesMap } from "../../structures/bytes-map.ts";
import { matchesGlob } from "../../structures/glob.ts";
import { Access } from "../acl/access.ts";
import type { Call } from "../call.ts";
import { BYTES_PER_INTEREST, type Client } from "../client.ts";
import type { Engine } from "../engine.ts";
import { type Gate, GateOrder } from "../gate.ts";
import { Hook } from "../hook.ts";
import { FanOut } from "./fan-out.ts";

export const TOPIC_KINDS = ["channel", "pattern", "shard"] as const;
export type TopicKind = (typeof TOPIC_KINDS)[number];

/** What starts the names of a kind's commands and confirmations. */
export const KIND_PREFIX = { channel: "", pattern: "p", shard: "s" } as const;

const SUBSCRIBER_COMMANDS = /^([ps]?(un)?subscribe|ping|quit|reset)$/;

/** A channel, pattern or shard channel that has subscribers. */
export interface Topic {
  readonly name: Bytes;
  readonly clients: Set<Client>;
}

/** What one client is subscribed to. */
export type Subscriptions = Record<TopicKind, Set<Topic>>;

/** The bytes are valid only while the hook runs. */
export interface Publication {
  readonly channel: Bytes;
  readonly message: Bytes;
  readonly isShard: boolean;
}

/** RESP2 cannot tell a message from a reply, so a subscriber may run only a few commands. */
export function isInSubscriberMode(client: Client): boolean {
  return client.subscriptions !== undefined && client.reply.protocol === 2;
}

/** Like Redis's, it goes out even when the client's replies are off. */
function confirm(client: Client, output: Reply, kind: TopicKind, verb: string, name: Bytes | undefined): void {
  const own = client.subscriptions;
  output.push(3);
  output.text(KIND_PREFIX[kind] + verb);
  output.bulkOrNull(name);
  output.integer(own === undefined ? 0 : kind === "shard" ? own.shard.size : own.channel.size + own.pattern.size);
}

/** It is a gate while anyone is subscribed. */
export class PubSub implements Gate {
  readonly order = GateOrder.subscriber;
  /** Told of each PUBLISH and SPUBLISH, for a cluster to pass on. The other nodes then call `publish`. */
  readonly published = new Hook<Publication>();
  readonly topics: Record<TopicKind, BytesMap<Topic>>;
  subscriberCount = 0;
  private readonly patterns = new Set<Topic>();
  private readonly fanOut: FanOut;

  constructor(private readonly engine: Engine) {
    const { hasher } = engine.memory;
    this.fanOut = new FanOut(engine);
    this.topics = { channel: new BytesMap(hasher), pattern: new BytesMap(hasher), shard: new BytesMap(hasher) };
    engine.hooks.clientReset.add((client) => {
      for (const kind of TOPIC_KINDS)
        for (const topic of client.subscriptions?.[kind] ?? []) this.leave(client, kind, topic);
    });
    const access = engine.service(Access);
    access.hooks.rulesChanged.add((client) => {
      if (!mayKeepSubscriptions(client)) access.expel(client);
    });
  }

  check({ client, command, origin }: Call): string | undefined {
    if (client.subscriptions === undefined || origin !== "client") return undefined;
    this.fanOut.settle();
    if (!isInSubscriberMode(client) || SUBSCRIBER_COMMANDS.test(command.name)) return undefined;
    return `ERR Can't execute '${command.name}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context`;
  }

  subscribe(client: Client, kind: TopicKind, name: Bytes): void {
    this.fanOut.settle();
    let topic = this.topics[kind].get(name);
    if (!topic) {
      topic = { name: name.copy(), clients: new Set() };
      this.topics[kind].set(topic.name, topic);
      if (kind === "pattern") this.patterns.add(topic);
    }
    if (!client.subscriptions) {
      client.subscriptions = { channel: new Set(), pattern: new Set(), shard: new Set() };
      if (this.subscriberCount++ === 0) this.engine.dispatcher.setGate(this, true);
    }
    if (!topic.clients.has(client)) {
      client.interestBytes += BYTES_PER_INTEREST + name.length;
      this.engine.memory.charge(BYTES_PER_INTEREST + (topic.clients.size === 0 ? name.length : 0));
    }
    client.subscriptions[kind].add(topic);
    topic.clients.add(client);
    confirm(client, client.reply, kind, "subscribe", name);
  }

  unsubscribe(client: Client, kind: TopicKind, name: Bytes): void {
    const topic = this.topics[kind].get(name);
    if (topic) this.leave(client, kind, topic);
    confirm(client, client.reply, kind, "unsubscribe", name);
  }

  unsubscribeAll(client: Client, kind: TopicKind): void {
    const topics = client.subscriptions?.[kind];
    if (!topics?.size) return confirm(client, client.reply, kind, "unsubscribe", undefined);
    for (const { name } of topics) this.unsubscribe(client, kind, name);
  }

  /** Unsubscribes everyone from the shard channels that match, as when their slot leaves this node. */
  dropShardChannels(isDropped: (channel: Bytes) => boolean): void {
    for (const [name, topic] of [...this.topics.shard]) {
      if (!isDropped(name)) continue;
      for (const client of topic.clients) {
        this.leave(client, "shard", topic);
        const output = client.beginPush();
        if (output) confirm(client, output, "shard", "unsubscribe", name);
      }
    }
  }

  /** Delivers a message to this node's subscribers, and returns how many deliveries that made. */
  publish(channel: Bytes, message: Bytes, isShard: boolean): number {
    const topic = (isShard ? this.topics.shard : this.topics.channel).get(channel);
    let count = topic?.clients.size ?? 0;
    if (topic) this.fanOut.add(topic.clients, isShard ? "smessage" : "message", undefined, channel, message);
    if (isShard || this.patterns.size === 0) return count;
    for (const pattern of this.patterns) {
      // Here, unlike among keys, Redis lets not even "*" match an empty name.
      const isMatch = channel.length === 0 ? pattern.name.length === 0 : matchesGlob(pattern.name, channel);
      if (!isMatch) continue;
      this.fanOut.add(pattern.clients, "pmessage", pattern.name, channel, message);
      count += pattern.clients.size;
    }
    return count;
  }

  private leave(client: Client, kind: TopicKind, topic: Topic): void {
    const own = client.subscriptions;
    if (!own?.[kind].delete(topic)) return;
    this.fanOut.settle();
    topic.clients.delete(client);
    client.interestBytes -= BYTES_PER_INTEREST + topic.name.length;
    this.engine.memory.refund(BYTES_PER_INTEREST + (topic.clients.size === 0 ? topic.name.length : 0));
    if (topic.clients.size === 0) {
      this.topics[kind].delete(topic.name);
      this.patterns.delete(topic);
    }
    if (own.channel.size + own.pattern.size + own.shard.size > 0) return;
    client.subscriptions = undefined;
    if (--this.subscriberCount === 0) this.engine.dispatcher.setGate(this, false);
  }
}

function mayKeepSubscriptions({ user, subscriptions }: Client): boolean {
  if (!user || !subscriptions) return true;
  return TOPIC_KINDS.every((kind) =>
    [...subscriptions[kind]].every(({ name }) => user.allowsChannel(name, kind === "pattern")),
  );
}
