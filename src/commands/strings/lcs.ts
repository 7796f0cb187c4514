import type { Call } from "../../engine/call.ts";
import { keySpec } from "../../engine/key-spec.ts";
import { Bytes } from "../../memory/bytes.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { longestCommonSubsequence } from "../../structures/subsequence.ts";
import { Str } from "../../types/string.ts";
import { command } from "./store.ts";

const OPTIONS = ["len", "idx", "minmatchlen", "withmatchlen"] as const;
/** Redis counts this much for each pair of positions, and so do we, to refuse the same inputs. */
const BYTES_PER_PAIR = 4;

function readOperand({ args, db }: Call, index: number): Bytes {
  const entry = db.use(args.at(index));
  if (entry && entry.type !== Str) throw new ReplyError("ERR The specified keys must contain string values");
  return entry?.as(Str).bytes ?? new Bytes();
}

export const lcs = command({
  name: "lcs",
  summary: "Finds the longest common subsequence of two strings.",
  arguments: "key1 key2 [LEN] [IDX] [MINMATCHLEN min-match-len] [WITHMATCHLEN]",
  arity: -3,
  flags: ["readonly"],
  keys: [keySpec("RO access", 1, { last: 1 })],
  run(call) {
    const { args, engine, reply } = call;
    const [a, b] = [readOperand(call, 1), readOperand(call, 2)];
    const given = new Set<string>();
    let minLength = 0;
    for (let index = 3; index < args.count; index++) {
      const option = args.option(index, OPTIONS);
      if (option === "minmatchlen") minLength = args.integer(args.require(++index));
      given.add(option);
    }
    if (given.has("idx") && given.has("len")) {
      throw new ReplyError("ERR If you want both the length and indexes, please just use IDX.");
    }
    if ((a.length + 1) * (b.length + 1) * BYTES_PER_PAIR > engine.traffic.maxBulkBytes) {
      throw new ReplyError("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len");
    }

    const runs = longestCommonSubsequence(a, b);
    const len = runs.reduce((sum, run) => sum + run.length, 0);
    if (given.has("len")) return reply.integer(len);
    if (!given.has("idx")) {
      const text = a.toString();
      return reply.text(runs.reduce((rest, { aStart, length }) => text.slice(aStart, aStart + length) + rest, ""));
    }
    const matches = runs
      .filter(({ length }) => length >= minLength)
      .map(({ aStart, bStart, length }) => {
        const spans = [aStart, bStart].map((start) => [start, start + length - 1]);
        return given.has("withmatchlen") ? [...spans, length] : spans;
      });
    reply.value({ matches, len });
  },
});
