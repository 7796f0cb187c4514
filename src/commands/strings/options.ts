import type { Call } from "../../engine/call.ts";
import { NO_DEADLINE } from "../../keyspace/layout.ts";
import type { Bytes } from "../../memory/bytes.ts";
import type { Int64 } from "../../memory/integers.ts";
import { DIGEST_CHARS, hasDigest } from "../../memory/xxh3.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { Str } from "../../types/string.ts";
import { type DeadlineForm, readDeadlineMs } from "../deadline.ts";

export const COMPARISONS = ["ifeq", "ifne", "ifdeq", "ifdne"] as const;
export type Condition = "nx" | "xx" | (typeof COMPARISONS)[number];
type Lifetime = DeadlineForm | "keepttl" | "persist";
type StringOption = Condition | Lifetime | "get";

const BAD_DIGEST = new ReplyError(`ERR must be exactly ${DIGEST_CHARS} hexadecimal characters`);

/** Whether a key meets the condition of a SET or a DELEX. Only a comparison reads `operand`. */
export function satisfies({ db }: Call, key: Bytes, condition: Condition, operand: Bytes): boolean {
  if (condition === "nx" || condition === "xx") return (db.use(key) === undefined) === (condition === "nx");
  const string = db.read(key, Str);
  if (condition === "ifeq" || condition === "ifne")
    return (string?.bytes.equals(operand) ?? false) === (condition === "ifeq");
  if (!string) return condition === "ifdne";
  if (operand.length !== DIGEST_CHARS) throw BAD_DIGEST;
  return hasDigest(string.bytes, operand) === (condition === "ifdeq");
}

/** The options of SET, GETEX and MSETEX. An option may repeat, but two of one kind conflict. */
export class StringOptions {
  condition: Condition | undefined = undefined;
  /** Where the value of a comparison is. */
  operandIndex = 0;
  lifetime: Lifetime | undefined = undefined;
  returnsOld = false;
  private amountIndex = 0;

  constructor({ args }: Call, first: number, allowed: readonly StringOption[]) {
    for (let index = first; index < args.count; index++) {
      const option = args.option(index, allowed);
      switch (option) {
        case "get":
          this.returnsOld = true;
          break;
        case "nx":
        case "xx":
        case "ifeq":
        case "ifne":
        case "ifdeq":
        case "ifdne":
          if ((this.condition ?? option) !== option) throw SYNTAX_ERROR;
          this.condition = option;
          if (option !== "nx" && option !== "xx") this.operandIndex = args.require(++index);
          break;
        default:
          if ((this.lifetime ?? option) !== option) throw SYNTAX_ERROR;
          this.lifetime = option;
          if (option !== "keepttl" && option !== "persist") this.amountIndex = args.require(++index);
      }
    }
  }

  deadlineMs(call: Call): Int64 {
    return this.amountIndex === 0 ? NO_DEADLINE : readDeadlineMs(call, this.amountIndex, this.lifetime as DeadlineForm);
  }
}
