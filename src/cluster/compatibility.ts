import type { Call } from "../engine/call.ts";
import type { Engine } from "../engine/engine.ts";
import type { Feature, InfoFields } from "../engine/feature.ts";
import type { Tracer } from "../engine/gate.ts";
import { slotOfKey } from "../structures/key-slot.ts";
import { compatibilitySampleRatio } from "./settings.ts";

function usesOtherDatabase({ command: { name }, args, db }: Call): boolean {
  if (name === "select") return args.text(1) !== "0";
  if (name === "copy") return db.index !== 0 || args.texts(3).some((word) => /^[1-9]/.test(word));
  return name === "move" || name === "swapdb";
}

/** On a standalone server, counts the commands that a cluster would refuse. */
class CompatibilitySampler implements Tracer {
  private percentage = 0;
  private incompatibleOps = 0;
  /** The slots of the top-level command that is running, if it is in the sample. */
  private slots: Set<number> | undefined;

  constructor(private readonly engine: Engine) {
    engine.config.watch(compatibilitySampleRatio, (percentage) => {
      this.percentage = engine.keyspace.isSharded ? 0 : percentage;
      engine.dispatcher.setTracer(this, this.percentage > 0);
    });
    engine.hooks.statisticsReset.add(() => {
      this.incompatibleOps = 0;
    });
  }

  info(): InfoFields {
    return this.percentage > 0 ? { cluster_incompatible_ops: this.incompatibleOps } : {};
  }

  before(call: Call): void {
    const { command, args, origin, client } = call;
    if (origin === "client") {
      const isSampled = !client.isInternal && this.engine.memory.random.below(100) < this.percentage;
      this.slots = isSampled ? new Set() : undefined;
    }
    if (!client.isInternal && usesOtherDatabase(call)) this.incompatibleOps++;
    if (this.slots) command.visitKeys(args, (index) => this.slots?.add(slotOfKey(args.at(index))));
  }

  after({ origin }: Call): void {
    if (origin === "client" && this.slots && this.slots.size > 1) this.incompatibleOps++;
  }
}

export const clusterCompatibility: Feature = {
  info: { stats: (engine) => engine.service(CompatibilitySampler).info() },
  start: (engine) => void engine.service(CompatibilitySampler),
};
