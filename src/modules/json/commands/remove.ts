import type { Call } from "../../../engine/call.ts";
import type { CommandDeclaration } from "../../../engine/command.ts";
import { entryOf } from "../../../keyspace/database.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { wrongArity } from "../../../protocol/errors.ts";
import { EMPTY_ARRAY, EMPTY_OBJECT } from "../storage/merge.ts";
import { parseJson } from "../text/parser.ts";
import type { JsonNode } from "../value/node.ts";
import { BY_PATH, command, editDocument, editExisting, pathAt, WRITTEN_KEY } from "./family.ts";
import { forEachFresh, matchesToEdit, outermost } from "./matches.ts";

const ZERO = parseJson(Bytes.from("0")).copy();

/** Returns how many values went. As in Redis, the key goes with the last member of its root. */
function deleteMatches(call: Call): number {
  const path = pathAt(call.args, 2);
  const document = editDocument(call);
  if (document === undefined) return 0;
  const matches = outermost(matchesToEdit(call, document, path));
  if (matches.length === 0) return 0;
  const isWhole = matches[0].parent === undefined;
  if (!isWhole) forEachFresh(document, matches, (node) => document.remove(node));
  if (isWhole || document.root.child(0) === undefined) call.db.remove(entryOf(document), "json.del");
  return matches.length;
}

const DELETE = {
  since: "1.0.0",
  complexity: `${BY_PATH}, and O(M) for M bytes deleted`,
  arguments: "key [path]",
  arity: -2,
  flags: ["write"],
  keys: WRITTEN_KEY,
  event: "json.del",
  run: (call) => call.reply.integer(deleteMatches(call)),
} satisfies Partial<CommandDeclaration>;

export const del = command({ ...DELETE, name: "json.del", summary: "Deletes the values at a path, and counts them." });

export const forget = command({ ...DELETE, name: "json.forget", summary: "Another name for JSON.DEL." });

const isClearable = (node: JsonNode): boolean => (node.isNumeric ? node.number !== 0 : node.child(0) !== undefined);

export const clear = command({
  ...DELETE,
  name: "json.clear",
  summary: "Empties the arrays and objects at a path, and sets its numbers to 0.",
  since: "2.0.0",
  event: "json.clear",
  run(call) {
    if (call.args.count > 3) throw wrongArity("json.clear");
    const path = pathAt(call.args, 2);
    const document = editExisting(call);
    const matches = outermost(matchesToEdit(call, document, path).filter(isClearable));
    forEachFresh(document, matches, (node) => {
      document.replace(node, node.isNumeric ? ZERO : node.kind === "array" ? EMPTY_ARRAY : EMPTY_OBJECT);
    });
    call.reply.integer(matches.length);
  },
});
