import type { Engine } from "../../engine/engine.ts";
import type { HiddenKeys } from "../../keyspace/keyspace.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { slotOfKey } from "../../structures/key-slot.ts";
import type { Cluster } from "../cluster.ts";
import { NodeFlag } from "../state/node.ts";
import type { SlotSet } from "../state/slot-set.ts";

const STEP_KEYS = 256;

/** Deletes up to `limit` keys of a slot, and tells how many. They have moved, so no keyspace event tells of it. */
function trimSlot({ keyspace }: Engine, slot: number, limit: number): number {
  const { databases, entries, propagation } = keyspace;
  const [db] = databases;
  const keys = db.store.keysInSlot(slot, limit);
  const { depth } = entries;
  for (const key of keys) {
    if (propagation.isActive) propagation.effect(db.index, ["DEL", key]);
    db.remove(db.visit(db.store.table.find(key)), undefined);
    entries.settle(depth, undefined);
  }
  return keys.length;
}

export function emptySlot(engine: Engine, slot: number): void {
  while (trimSlot(engine, slot, STEP_KEYS) > 0);
}

/**
 * Hides the keys of slots in transit, and on a primary deletes those that no import is bringing in: what is left of a
 * slot that has gone, or of an import that failed. nodes.conf names the slots, so a restart or a failover carries on.
 */
export class Trimmer implements HiddenKeys {
  /** For CLUSTER INFO. */
  readonly counts = { started: 0, completed: 0, keys: 0, trimmedKeys: 0 };
  private hidden: number[] = [];
  private doomed: number[] = [];

  constructor(
    private readonly engine: Engine,
    private readonly cluster: Cluster,
  ) {}

  get isRunning(): boolean {
    return this.counts.started > this.counts.completed;
  }

  get size(): number {
    return this.countKeys(this.hidden);
  }

  has(key: Bytes): boolean {
    return this.hides(slotOfKey(key));
  }

  hides(slot: number): boolean {
    const { topology, myself } = this.cluster;
    return topology.inTransit.has(slot) && !myself.leader.slots.has(slot);
  }

  /** `arriving` are the slots that this shard is importing. */
  review(arriving: SlotSet | undefined): void {
    const { engine, counts } = this;
    const { topology, myself } = this.cluster;
    const slots = topology.inTransit.list();
    const left = slots.filter((slot) => !arriving?.has(slot));
    const isStray = (slot: number): boolean => this.hides(slot) && this.countKeys([slot]) > 0;
    topology.setInTransit(
      left.filter((slot) => !isStray(slot)),
      false,
    );
    this.hidden = slots.filter((slot) => this.hides(slot));
    engine.keyspace.hiddenKeys = this.hidden.length > 0 ? this : undefined;
    // The copy here may be the last one of a slot whose owner has failed.
    const isServed = (slot: number): boolean => topology.owners[slot]?.is(NodeFlag.failed) === false;
    this.doomed = myself.isReplica ? [] : left.filter((slot) => isStray(slot) && isServed(slot));
    if (this.doomed.length === 0) counts.completed = counts.started;
    else {
      if (!this.isRunning) Object.assign(counts, { started: counts.started + 1, keys: this.size, trimmedKeys: 0 });
      engine.scheduler.run(this.step);
    }
  }

  /** Before a slot is given back in another way. */
  finish(slot: number): void {
    if (!this.hides(slot)) return;
    emptySlot(this.engine, slot);
    this.cluster.topology.setInTransit([slot], false);
  }

  private readonly step = (): boolean => {
    const { engine, doomed } = this;
    if (doomed.length === 0 || engine.keyspace.isPaused || engine.role !== "master") return false;
    const slot = doomed[doomed.length - 1];
    const count = this.hides(slot) ? trimSlot(engine, slot, STEP_KEYS) : 0;
    this.counts.trimmedKeys += count;
    if (count < STEP_KEYS) doomed.pop();
    return true;
  };

  private countKeys(slots: readonly number[]): number {
    const { store } = this.engine.keyspace.databases[0];
    return slots.reduce((sum, slot) => sum + store.countKeysInSlot(slot), 0);
  }
}
