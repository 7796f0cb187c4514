import type { Call } from "../../engine/call.ts";
import { keySpec } from "../../engine/key-spec.ts";
import { copyBytes } from "../../memory/block.ts";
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
  since: "7.0.0",
  complexity: "O(N*M) for strings of N and M bytes",
  arguments: "key1 key2 [LEN] [IDX] [MINMATCHLEN min-match-len] [WITHMATCHLEN]",
  arity: -3,
  flags: ["readonly"],
  keys: [keySpec("RO access", 1, { last: 1 })],
  run(call) {
    const { args, engine, reply } = call;
    const a = readOperand(call, 1);
    const b = readOperand(call, 2);
    const given: string[] = [];
    let minLength = 0;
    for (let index = 3; index < args.count; index++) {
      const option = args.option(index, OPTIONS);
      if (option === "minmatchlen") minLength = args.integer(args.require(++index));
      if (!given.includes(option)) given.push(option);
    }
    if (given.includes("idx") && given.includes("len")) {
      throw new ReplyError("ERR If you want both the length and indexes, please just use IDX.");
    }
    if ((a.length + 1) * (b.length + 1) * BYTES_PER_PAIR > engine.networking.maxBulkBytes) {
      throw new ReplyError("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len");
    }

    const runs = longestCommonSubsequence(a, b);
    const len = runs.reduce((sum, run) => sum + run.length, 0);
    if (given.includes("len")) return reply.integer(len);
    if (!given.includes("idx")) {
      let end = reply.reserveBulk(len) + len;
      for (const { aStart, length } of runs) {
        end -= length;
        copyBytes(reply.block, end, a.block, a.start + aStart, length);
      }
      return;
    }
    const matches = runs
      .filter(({ length }) => length >= minLength)
      .map(({ aStart, bStart, length }) => {
        const spans = [aStart, bStart].map((start) => [start, start + length - 1]);
        return given.includes("withmatchlen") ? [...spans, length] : spans;
      });
    reply.value({ matches, len });
  },
});
