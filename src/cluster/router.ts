import type { Call } from "../engine/call.ts";
import type { Client } from "../engine/client.ts";
import { type Command, Flag } from "../engine/command.ts";
import type { Engine } from "../engine/engine.ts";
import { flagsAtStake, type Gate, GateOrder } from "../engine/gate.ts";
import type { KeySpec } from "../engine/key-spec.ts";
import { PubSub } from "../engine/messaging/pubsub.ts";
import type { Bytes } from "../memory/bytes.ts";
import { Args } from "../protocol/args.ts";
import { Redirects } from "../replication/redirects.ts";
import { slotOfKey } from "../structures/key-slot.ts";
import type { Cluster } from "./cluster.ts";
import type { ClusterNode } from "./state/node.ts";
import type { SlotSet } from "./state/slot-set.ts";

const CROSS_SLOT = "CROSSSLOT Keys in request don't hash to the same slot";
const TRY_AGAIN = "TRYAGAIN Multiple keys request during rehashing of slot";
const DOWN = "CLUSTERDOWN The cluster is down";
const DOWN_FOR_WRITES = "CLUSTERDOWN The cluster is down and only accepts read commands";
const UNSERVED = "CLUSTERDOWN Hash slot not served";

const NO_SLOT = -1;
const SEVERAL_SLOTS = -2;

const namesChannels = (command: Command): boolean => command.has(Flag.pubsub);

/** Lets a command through if this node serves its keys, and otherwise says where to go. */
export class Router implements Gate {
  readonly order = GateOrder.cluster;
  private readonly readers: ReadonlySet<Client>;
  /** The clients that have sent ASKING, and whether the command or transaction that it is for has begun. */
  readonly askers = new Map<Client, boolean>();
  private readonly ownSlots: SlotSet;
  private readonly migrating: ReadonlyMap<number, ClusterNode>;
  /** The state of `forEachKey` and `noteSlot`. */
  private args = new Args([], 0, 0);
  private visit: (key: Bytes) => void = () => {};
  private slot = NO_SLOT;

  constructor(
    private readonly engine: Engine,
    private readonly cluster: Cluster,
    /** Whether a client should be given TLS ports. */
    readonly usesTls: (client: Client) => boolean,
  ) {
    this.ownSlots = cluster.myself.slots;
    this.migrating = cluster.topology.migrating;
    this.readers = engine.service(Redirects).readers;
    engine.hooks.clientReset.add((client) => this.askers.delete(client));
  }

  check(call: Call): string | undefined {
    if (this.askers.size > 0) this.spendAsking(call);
    const { keys, leadingKeys } = call.command;
    if (
      keys.length === 1 &&
      leadingKeys !== undefined &&
      leadingKeys.index < call.args.count &&
      this.servesRange(leadingKeys, call.args)
    )
      return undefined;
    return this.checkAllKeys(call);
  }

  /** Sends away the waiting clients and the subscribers whose slots are no longer served here. */
  redirectIdlers(): void {
    const { blocking } = this.engine;
    const { topology, myself, health } = this.cluster;
    for (const { client, subscriptions, command } of blocking.waiters) {
      if (subscriptions.length === 0) continue;
      const slot = slotOfKey(subscriptions[0].key);
      const owner = topology.owners[slot];
      const isServed = owner === myself || (owner === myself.leader && this.readers.has(client) && !command.isWrite);
      if (!health.isUp) blocking.fail(client, DOWN);
      else if (!owner) blocking.fail(client, UNSERVED);
      else if (!isServed && !topology.importing.has(slot))
        blocking.fail(client, this.redirect("MOVED", slot, owner, client));
    }
    this.engine.service(PubSub).dropShardChannels((channel) => !myself.leader.slots.has(slotOfKey(channel)));
  }

  /** How clients are told to reach a node. Null means at the host that they are talking to. */
  endpointOf(node: ClusterNode): string | null {
    const { endpointType } = this.cluster.host.options;
    if (endpointType === "unknown-endpoint") return null;
    return endpointType === "ip" ? node.address.ip : node.hostname || "?";
  }

  /** The quick way for most commands, whose keys are one run of arguments. */
  private servesRange({ index, last, step }: KeySpec, args: Args): boolean {
    const slot = slotOfKey(args.at(index));
    const end = last < 0 ? args.count + last : index + last;
    for (let at = index + step; at <= end; at += step) if (slotOfKey(args.at(at)) !== slot) return false;
    return this.servesWhole(slot);
  }

  private servesWhole(slot: number): boolean {
    const { migrating } = this;
    return this.ownSlots.has(slot) && this.cluster.health.isUp && (migrating.size === 0 || !migrating.has(slot));
  }

  private spendAsking({ client, origin }: Call): void {
    const hasBegun = this.askers.get(client);
    if (hasBegun === undefined || origin !== "client" || client.waiter) return;
    if (!hasBegun) this.askers.set(client, true);
    else if (!client.transaction) this.askers.delete(client);
  }

  private checkAllKeys(call: Call): string | undefined {
    // EXEC was judged for all its commands together, since they must all run.
    if (call.origin === "transaction" || call.client.isInternal) return undefined;
    this.slot = NO_SLOT;
    this.forEachKey(call, this.noteSlot);
    const { slot } = this;
    if (slot === SEVERAL_SLOTS) return CROSS_SLOT;
    return slot === NO_SLOT || this.servesWhole(slot) ? undefined : this.route(call, slot);
  }

  private route(call: Call, slot: number): string | undefined {
    const { client, command } = call;
    const { topology, myself, health, host } = this.cluster;
    const owner = topology.owners[slot];
    if (!owner) return UNSERVED;
    const isWrite = (flagsAtStake(call) & Flag.write) !== 0;
    const isChannel = namesChannels(command);
    // Leaving a channel needs no cluster, but Redis judges it as a key.
    const isMessaging = isChannel && command.name !== "sunsubscribe";
    if (!health.isUp) {
      if (!(isMessaging ? host.options.allowsChannelsWhenDown : host.options.allowsReadsWhenDown)) return DOWN;
      if (isWrite) return DOWN_FOR_WRITES;
    }

    const target = owner === myself ? topology.migrating.get(slot) : undefined;
    const isImporting = !target && topology.importing.has(slot);
    if ((target || isImporting) && command.name === "migrate") return undefined;
    if (target && !isChannel) {
      const { present, missing } = this.takeStock(call);
      if (missing > 0) return present > 0 ? TRY_AGAIN : this.redirect("ASK", slot, target, client);
    }
    if (isImporting && (this.askers.has(client) || command.has(Flag.asking))) {
      const { present, missing } = this.takeStock(call);
      return !isChannel && missing > 0 && present + missing > 1 ? TRY_AGAIN : undefined;
    }
    const mayRead = owner === myself.primary && !isWrite && (isChannel || this.readers.has(client));
    return owner === myself || mayRead ? undefined : this.redirect("MOVED", slot, owner, client);
  }

  /** Counts the different keys of a request that are here, and that are not. It expires nothing. */
  private takeStock(call: Call): { present: number; missing: number } {
    const { db } = call;
    const [present, missing] = [new Set<string>(), new Set<string>()];
    this.forEachKey(call, (key) => (db.holdsLive(key) ? present : missing).add(String(key)));
    return { present: present.size, missing: missing.size };
  }

  private redirect(code: "MOVED" | "ASK", slot: number, node: ClusterNode, client: Client): string {
    return `${code} ${slot} ${this.endpointOf(node) ?? ""}:${node.clientPort(this.usesTls(client))}`;
  }

  private forEachKey({ client: { transaction }, command, args }: Call, visit: (key: Bytes) => void): void {
    this.visit = visit;
    this.args = args;
    if (command.keys.length > 0) command.visitKeys(args, this.visitArgument);
    else if (transaction && command.name === "exec") {
      for (let index = 0; index < transaction.count; index++) {
        this.args = transaction.requestAt(index);
        transaction.commandAt(index).visitKeys(this.args, this.visitArgument);
      }
    }
  }

  private readonly visitArgument = (index: number): void => this.visit(this.args.at(index));

  private readonly noteSlot = (key: Bytes): void => {
    const slot = slotOfKey(key);
    this.slot = this.slot === NO_SLOT || this.slot === slot ? slot : SEVERAL_SLOTS;
  };
}
