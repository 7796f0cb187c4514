import type { Call } from "../../engine/call.ts";
import { family } from "../../engine/command.ts";
import type { Feature } from "../../engine/feature.ts";
import { keyAt, keySpec } from "../../engine/key-spec.ts";
import { entryOf } from "../../keyspace/database.ts";
import { NO_DEADLINE } from "../../keyspace/layout.ts";
import { Bytes } from "../../memory/bytes.ts";
import { StringPool } from "../../structures/string-pool.ts";
import { type Elements, List, packedSizeOf } from "../../types/list/list.ts";
import type { Pattern } from "./pattern.ts";
import { destinationIndex, SortRequest } from "./request.ts";
import { Selection } from "./selection.ts";

const command = family("generic");

const SOURCE = "RO access";
const DESTINATION = "OW update";
const CATEGORIES = ["set", "sortedset", "list", "dangerous"];
const ARGUMENTS = "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC | DESC] [ALPHA]";
const PROPAGATED_ELEMENTS_PER_PUSH = 1024;
const EMPTY = new Bytes();

/** The room that sorting reuses. */
class Workspace {
  readonly selection = new Selection();
  readonly lookedUp = new StringPool();
}

function visitResults(
  call: Call,
  selection: Selection,
  gets: readonly Pattern[],
  visit: (result: Bytes | undefined) => void,
): void {
  for (let index = 0; index < selection.count; index++) {
    const element = selection.at(index);
    if (gets.length === 0) visit(element);
    else for (const pattern of gets) visit(pattern.lookUp(call, element));
  }
}

/** Ties between weights, and fields that have expired, could give a replay another result. So the result itself is propagated. */
function propagateResults(call: Call, destination: Bytes, results: Elements): void {
  call.propagate(["DEL", destination]);
  for (let first = 0; first < results.count; first += PROPAGATED_ELEMENTS_PER_PUSH) {
    const length = Math.min(results.count - first, PROPAGATED_ELEMENTS_PER_PUSH);
    call.propagate([
      "RPUSH",
      destination,
      ...Array.from({ length }, (_, index) => results.at(first + index, new Bytes())),
    ]);
  }
}

function store(call: Call, { selection, lookedUp }: Workspace, { by, gets }: SortRequest, destination: Bytes): void {
  const { db } = call;
  if (gets.length > 0) visitResults(call, selection, gets, (result) => lookedUp.add(result ?? EMPTY));
  const results = gets.length > 0 ? lookedUp : selection;
  call.closeKeys();
  if (results.count > 0) {
    const packedBytes = packedSizeOf(results);
    // A large list is built apart, so that running out of memory leaves the old value.
    const list = packedBytes === undefined ? db.draft(List) : db.replace(destination, List, packedBytes, NO_DEADLINE);
    list.fill(results, packedBytes);
    if (packedBytes === undefined) db.moveIn(destination, entryOf(list), NO_DEADLINE);
  } else if (!db.delete(destination)) return;
  if (call.isPropagating && (by || gets.length > 0)) propagateResults(call, destination, results);
}

function run(call: Call): void {
  const { reply } = call;
  const request = new SortRequest(call);
  const workspace = call.engine.service(Workspace);
  const { selection, lookedUp } = workspace;
  try {
    selection.choose(call, request);
    const count = selection.count * Math.max(request.gets.length, 1);
    if (request.destination) {
      store(call, workspace, request, request.destination);
      call.db.countChanges(count);
      reply.integer(count);
    } else {
      reply.array(count);
      visitResults(call, selection, request.gets, (result) => reply.bulkOrNull(result));
    }
  } finally {
    selection.clear();
    lookedUp.clear();
  }
}

const sort = command({
  name: "sort",
  summary: "Sorts a list, set or sorted set, by its elements or by other keys, and returns or stores the result.",
  since: "1.0.0",
  complexity: "O(N*log N) for N elements",
  arguments: `${ARGUMENTS} [STORE destination]`,
  arity: -2,
  flags: ["write", "denyoom"],
  isProportional: true,
  keys: [keyAt(1, SOURCE), keySpec(SOURCE, 0, { shape: "unknown" }), keySpec(DESTINATION, 0, { shape: "unknown" })],
  findKeys(args, visit) {
    visit(1, SOURCE);
    const index = destinationIndex(args);
    if (index > 0) visit(index, DESTINATION);
  },
  categories: CATEGORIES,
  event: "sortstore",
  run,
});

const sortRo = command({
  name: "sort_ro",
  summary: "Returns a list, set or sorted set in order of its elements or of other keys.",
  since: "7.0.0",
  complexity: "O(N*log N) for N elements",
  arguments: ARGUMENTS,
  arity: -2,
  flags: ["readonly"],
  isProportional: true,
  keys: [keyAt(1, SOURCE), keySpec(SOURCE, 0, { shape: "unknown" })],
  findKeys: (_, visit) => visit(1, SOURCE),
  categories: CATEGORIES,
  run,
});

export const sorting: Feature = { commands: [sort, sortRo] };
