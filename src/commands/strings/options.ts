import type { Call } from "../../engine/call.ts";
import { NO_DEADLINE } from "../../keyspace/layout.ts";
import type { Int64 } from "../../memory/integers.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { type DeadlineForm, readDeadlineMs } from "../deadline.ts";

export type Comparison = "ifeq" | "ifne";
export type Condition = "nx" | "xx" | Comparison;
type Lifetime = DeadlineForm | "keepttl" | "persist";
export type StringOption = Condition | Lifetime | "get" | "ifdeq" | "ifdne";

export const NO_DIGESTS = new ReplyError("ERR IFDEQ and IFDNE are not supported");

/** The options of SET, GETEX and MSETEX. An option may repeat, but two of one kind conflict. */
class StringOptions {
  condition: Condition | undefined = undefined;
  /** Where the value of a comparison is. */
  operandIndex = 0;
  lifetime: Lifetime | undefined = undefined;
  returnsOld = false;
  private amountIndex = 0;

  read({ args }: Call, first: number, allowed: readonly StringOption[]): this {
    this.condition = undefined;
    this.lifetime = undefined;
    this.returnsOld = false;
    this.amountIndex = 0;
    for (let index = first; index < args.count; index++) {
      const option = args.option(index, allowed);
      switch (option) {
        case "get":
          this.returnsOld = true;
          break;
        case "ifdeq":
        case "ifdne":
          throw NO_DIGESTS;
        case "nx":
        case "xx":
        case "ifeq":
        case "ifne":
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
    return this;
  }

  deadlineMs(call: Call): Int64 {
    return this.amountIndex === 0 ? NO_DEADLINE : readDeadlineMs(call, this.amountIndex, this.lifetime as DeadlineForm);
  }
}

/** Handlers never overlap, so one serves them all. */
export const stringOptions = new StringOptions();
