// Stands in for server/process-info.ts.
import type { Call } from "../engine/call.ts";
import type { Command } from "../engine/command.ts";
import type { Engine } from "../engine/engine.ts";
import type { Feature } from "../engine/feature.ts";
import { type Gate, GateOrder, POSTPONE } from "../engine/gate.ts";
import { dir } from "../persistence/settings.ts";
import { fetchParts, hasAllParts, MissingPartError, type Part } from "./parts.ts";

/** Besides scripts, these can run any command, read its arguments or meet any type. */
const REACHES_ANYTHING = /^(restore|debug|migrate|replicaof|slaveof|failover|command\|getkeys|acl\|dryrun)/;
const READS_DOCS = /^command\|docs$|\|help$/;

let featuresByCommand: Map<string, Feature> | undefined;

/** Holds a client until the code of its command has been fetched. */
class CodeGate implements Gate {
  readonly order = GateOrder.code;
  /** Why the last fetch failed, for each client that waited for it. */
  private readonly failures = new WeakMap<Call, string>();

  constructor(private readonly engine: Engine) {}

  check(call: Call): string | typeof POSTPONE | undefined {
    const { scheduler } = this.engine;
    if (call.origin !== "client") return undefined;
    const failure = this.failures.get(call);
    if (this.failures.delete(call)) return failure;
    const wanted = this.missingFor(call.command);
    if (wanted?.length === 0) return undefined;
    const { name } = call.command;
    fetchParts(wanted)
      .catch((error) => this.failures.set(call, `ERR the code for '${name}' could not be fetched: ${error.message}`))
      .then(() => scheduler.retryPostponed());
    return POSTPONE;
  }

  /** Undefined stands for all parts. */
  private missingFor(command: Command): Part[] | undefined {
    const { name, group } = command;
    const { catalog, dispatcher } = this.engine;
    const hasAll = hasAllParts();
    if (!hasAll && (group === "scripting" || REACHES_ANYTHING.test(name))) return undefined;
    if (hasAll) dispatcher.setGate(this, false);
    featuresByCommand ??= new Map(
      catalog.features.flatMap((feature) => feature.commands?.map(({ name }) => [name, feature]) ?? []),
    );
    try {
      if (READS_DOCS.test(name)) command.docs();
      featuresByCommand.get(name)?.load?.();
      return [];
    } catch (error) {
      if (error instanceof MissingPartError) return [error.part];
      throw error;
    }
  }
}

export const processInfo: Feature = {
  info: { server: () => ({ os: "browser", arch_bits: 64, multiplexing_api: "none" }) },
  async open(engine) {
    // The folder may hold any type, and it is loaded next.
    if (engine.config.get(dir) !== "") await fetchParts();
    engine.dispatcher.setGate(new CodeGate(engine), true);
  },
};
