import type { Call } from "../../../engine/call.ts";
import { type Command, type CommandDeclaration, family } from "../../../engine/command.ts";
import type { Entry } from "../../../keyspace/entry.ts";
import { INT64_MAX, type Int64 } from "../../../memory/integers.ts";
import type { Args } from "../../../protocol/args.ts";
import { ReplyError, WRONG_TYPE, wrongArity } from "../../../protocol/errors.ts";
import type { Series } from "../storage/series.ts";
import { TimeSeries } from "../type.ts";

const declare = family("timeseries", "timeseries");

export function command(declaration: CommandDeclaration): Command {
  return declare({ since: "8.0.0", ...declaration });
}

export const refusal = (reason: string): ReplyError => new ReplyError(`ERR TSDB: ${reason}`);
/** A few of Redis's errors have no code before them. */
export const bareRefusal = (reason: string): ReplyError => new ReplyError(`TSDB: ${reason}`);
export const badArity = ({ command }: Call): ReplyError => wrongArity(command.name);

const NO_SERIES = refusal("the key does not exist");
const OTHER_TYPE = new ReplyError(`ERR ${WRONG_TYPE.message}`);

export function seriesOf(entry: Entry | undefined): Series {
  if (entry === undefined) throw NO_SERIES;
  if (entry.type !== TimeSeries) throw OTHER_TYPE;
  return entry.as(TimeSeries).open();
}

export const NOT_FOUND = -1;

/** Redis takes these commands' options wherever they first stand, and passes over words that it does not know. */
export function findWord(args: Args, keyword: string, from: number, to = args.count): number {
  for (let index = from; index < to; index++) if (args.at(index).is(keyword)) return index;
  return NOT_FOUND;
}

/** The argument, which may be missing, as an integer. */
export function integerAt(args: Args, index: number, error: ReplyError): number {
  if (index >= args.count) throw error;
  return args.integer(index, error);
}

export function doubleAt(args: Args, index: number, error: ReplyError): number {
  if (index >= args.count) throw error;
  return args.float(index, error);
}

/** The greatest 64-bit integer rounds up as a number. */
export const exactly = (value: number): Int64 => (value >= 2 ** 63 ? INT64_MAX : value);
