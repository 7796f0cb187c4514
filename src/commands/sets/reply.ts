import type { Reply } from "../../protocol/reply.ts";
import { Part } from "../../types/members/record.ts";
import type { SetValue } from "../../types/set.ts";

export function replyWithSet(reply: Reply, set: SetValue | undefined): void {
  reply.set(set?.size ?? 0);
  set?.members.pourAll(Part.name, reply);
}
