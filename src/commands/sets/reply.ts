import type { Reply } from "../../protocol/reply.ts";
import type { SetValue } from "../../types/set.ts";

export function replyWithSet(reply: Reply, set: SetValue | undefined): void {
  reply.set(set?.size ?? 0);
  if (!set) return;
  const { members } = set;
  members.walk((place) => reply.bulk(members.nameAt(place)));
}
