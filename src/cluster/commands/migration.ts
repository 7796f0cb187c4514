import type { Call } from "../../engine/call.ts";
import { family } from "../../engine/command.ts";
import { ReplyError, SYNTAX_ERROR, wrongArity } from "../../protocol/errors.ts";
import { SLOT_COUNT } from "../../structures/key-slot.ts";
import { ExportTask } from "../migration/export.ts";
import { ImportTask } from "../migration/import.ts";
import type { Migrations } from "../migration/migrations.ts";
import { emptySlot } from "../migration/trimmer.ts";
import { NodeConnections } from "../node-connections.ts";
import type { Running } from "../service.ts";
import { command, readSlotRanges, requireRunning, slotAt, VARYING } from "./family.ts";

const UNKNOWN_ARGUMENT = new ReplyError("ERR unknown argument");

function chosenTasks({ args, command }: Call, migrations: Migrations): Migrations["all"] {
  if (args.count > 5) throw wrongArity(command.name);
  const choice = args.option(3, ["id", "all"], UNKNOWN_ARGUMENT);
  if (args.count !== (choice === "id" ? 5 : 4)) throw wrongArity(command.name);
  return migrations.all.filter(({ id }) => choice === "all" || id === args.text(4));
}

export const migration = command({
  name: "cluster|migration",
  summary: "Moves slots to this node atomically, with their keys, or shows or cancels such moves.",
  since: "8.4.0",
  complexity: "O(N) for N slots",
  arguments:
    "<IMPORT start-slot end-slot [start-slot end-slot ...] | CANCEL <ID task-id | ALL> | STATUS <ID task-id | ALL>>",
  arity: -4,
  flags: ["admin", "stale", "no_async_loading"],
  run(call, _, { migrations }) {
    const { args, reply } = call;
    const action = args.option(2, ["import", "status", "cancel"], UNKNOWN_ARGUMENT);
    if (action === "import") return reply.text(migrations.beginImport(readSlotRanges(call, 3)).id);
    const tasks = chosenTasks(call, migrations);
    if (action === "status") reply.value(tasks.map((task) => task.status()));
    else reply.integer(tasks.filter((task) => task.cancel("user request")).length);
  },
});

function configure({ args, client, engine, reply }: Call, { cluster, migrations }: Running): void {
  if (args.count % 2 === 0) throw wrongArity("cluster|syncslots");
  for (let index = 3; index < args.count; index += 2) {
    const unknown = new ReplyError(`ERR Unknown option ${args.text(index)}`);
    const option = args.option(index, ["node-id", "asm-task", "slot-info", "capa"], unknown);
    const value = args.text(index + 1);
    if (option === "asm-task" && cluster.myself.isReplica) migrations.hearPrimary(value);
    if (option !== "node-id") continue;
    if (!cluster.topology.nodes.has(value)) throw new ReplyError(`ERR Node ${value} not found in cluster`);
    engine.service(NodeConnections).nodeIds.set(client, value);
  }
  reply.ok();
}

function serveDestination(call: Call, { migrations }: Running): void {
  const { args, client, engine, reply } = call;
  const { task } = migrations;
  if (call.origin !== "client") throw new ReplyError("ERR Command not allowed inside a transaction");
  if (args.is(2, "sync") && args.count >= 6) {
    const destinationId = engine.service(NodeConnections).nodeIds.get(client) ?? "";
    migrations.beginExport(client, args.text(3), readSlotRanges(call, 4), destinationId);
    reply.status("RDBCHANNELSYNCSLOTS");
  } else if (args.is(2, "rdbchannel") && args.count === 4) {
    if (!(task instanceof ExportTask) || task.id !== args.text(3) || task.state !== "wait-rdbchannel") {
      throw new ReplyError("ERR No slot migration task in progress");
    }
    reply.status("SLOTSSNAPSHOT");
    task.sendSnapshot(client);
  } else if (args.is(2, "ack") && args.count === 5) {
    if (task instanceof ExportTask) task.acknowledge(client, args.integer(4));
  } else if (!args.is(2, "fail")) throw SYNTAX_ERROR;
}

export const syncslots = command({
  name: "cluster|syncslots",
  summary: "Carries an atomic slot migration. Only nodes send it.",
  since: "8.4.0",
  complexity: "O(1)",
  arguments: "subcommand [argument ...]",
  arity: -3,
  flags: ["admin", "stale", "no_async_loading"],
  tips: VARYING,
  run(call, _, running) {
    const { args, client, engine } = call;
    const { task } = running.migrations;
    if (!client.isInternal && (client.user !== undefined || !engine.service(NodeConnections).has(client))) {
      client.closeAfterReply();
      throw new ReplyError("ERR CLUSTER SYNCSLOTS subcommands are only allowed for internal clients");
    }
    if (args.is(2, "conf") && args.count >= 5) configure(call, running);
    else if (!client.isInternal) serveDestination(call, running);
    // The rest are Valkey's notes to its replicas on its own kind of migration, whose keys come as ordinary writes.
    else if (task instanceof ImportTask && (args.is(2, "snapshot-eof") || args.is(2, "stream-eof")))
      task.noteEnd(client);
  },
});

export const trimslots = family(
  "server",
  "keyspace",
)({
  name: "trimslots",
  summary: "Deletes the keys of slots that this node does not serve.",
  since: "8.4.0",
  complexity: "O(N) for N keys in those slots",
  arguments: "RANGES numranges start-slot end-slot [start-slot end-slot ...]",
  arity: -5,
  flags: ["write"],
  categories: ["dangerous"],
  run(call) {
    const { args, client, engine, reply } = call;
    const { cluster, migrations } = requireRunning(call);
    if (!args.is(1, "ranges")) throw new ReplyError("ERR missing ranges argument");
    const count = args.integer(2);
    if (count > SLOT_COUNT || args.count !== 3 + 2 * count) throw new ReplyError("ERR invalid number of ranges");
    const slots = readSlotRanges(call, 3).list();
    const isServed = (slot: number): boolean => cluster.myself.slots.has(slot) || cluster.topology.importing.has(slot);
    const served = client.isInternal ? undefined : slots.find(isServed);
    if (served !== undefined) throw new ReplyError(`ERR the slot ${served} is served by this node`);
    if (slots.some((slot) => migrations.task?.slots.has(slot))) migrations.task?.cancel("TRIMSLOTS");
    for (const slot of slots) emptySlot(engine, slot);
    call.hasPropagated = true;
    reply.ok();
  },
});

export const flushslot = command({
  name: "cluster|flushslot",
  summary: "Deletes the keys of one slot on this node.",
  complexity: "O(N) for N keys in the slot",
  arguments: "slot [ASYNC | SYNC]",
  arity: -3,
  flags: ["write"],
  categories: ["keyspace", "dangerous"],
  run(call, _, { migrations }) {
    const { args, engine, reply } = call;
    const slot = slotAt(call, 2);
    if (args.count > 4) throw SYNTAX_ERROR;
    if (args.count === 4) args.option(3, ["async", "sync"]);
    if (migrations.task?.slots.has(slot)) migrations.task.cancel("CLUSTER FLUSHSLOT");
    emptySlot(engine, slot);
    call.hasPropagated = true;
    reply.ok();
  },
});
