import { Bytes } from "../../../memory/bytes.ts";
import { Tag } from "../value/format.ts";
import { Name } from "../value/names.ts";
import { JsonNode } from "../value/node.ts";
import type { JsonDocument } from "./document.ts";

const emptyContainer = (tag: Tag): JsonNode => JsonNode.flat(Bytes.from(Buffer.of(tag, 0, 0)).block, 0);
export const [EMPTY_ARRAY, EMPTY_OBJECT] = [Tag.array, Tag.object].map(emptyContainer);

/** Applies an RFC 7396 merge patch at `target`: objects merge member by member, and a null removes a member. */
export function mergePatch(document: JsonDocument, target: JsonNode, patch: JsonNode): void {
  if (patch.kind !== "object") return document.replace(target, patch);
  target.pin();
  if (target.kind !== "object") document.replace(target, EMPTY_OBJECT);
  for (let change = patch.child(0); change; change = change.next()) {
    mergeMember(document, document.refind(target) as JsonNode, new Name(change.name()), change);
  }
}

function mergeMember(document: JsonDocument, object: JsonNode, name: Name, change: JsonNode): void {
  const member = object.field(name);
  if (change.kind === "null") return member && document.remove(member);
  if (member !== undefined) return mergePatch(document, member, change);
  // A new object is merged too, which leaves out its nulls.
  document.addField(object, name.bytes, change.kind === "object" ? EMPTY_OBJECT : change);
  if (change.kind === "object") mergeMember(document, document.refind(object) as JsonNode, name, change);
}
