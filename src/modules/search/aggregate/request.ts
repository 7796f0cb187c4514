import { ReplyError } from "../../../protocol/errors.ts";
import type { Config } from "../../../settings/config.ts";
import { ArgumentReader } from "../arguments.ts";
import { QueryOptions } from "../query/options.ts";
import { cursorMaxIdleMs } from "../settings.ts";
import { Steps } from "./steps.ts";

/** Comes before the query in what one node asks of the shards, with the client's protocol and the dialect. */
export const FOR_MERGING = "_FOR_MERGING";

/** The client's protocol, if the answer is to be rows for another node to merge. */
export function readMerging(reader: ArgumentReader, options: QueryOptions): number | undefined {
  if (reader.remaining < 4 || !reader.accept(FOR_MERGING)) return undefined;
  const protocol = reader.integer(FOR_MERGING, 2, 3);
  options.dialect = reader.integer(FOR_MERGING, 1, 4);
  return protocol;
}

const DEFAULT_CURSOR_ROWS = 1000;

export interface CursorOptions {
  count: number;
  maxIdleMs: number;
}

/** What FT.AGGREGATE is asked. */
export class AggregateRequest {
  readonly query: string;
  readonly options: QueryOptions;
  readonly steps: Steps;
  readonly mergingProtocol: number | undefined;
  cursor: CursorOptions | undefined = undefined;
  addsScores = false;
  withScores = false;
  withSortKeys = false;
  hasContent = true;

  /** `words` begin with the query. */
  constructor(
    words: readonly string[],
    private readonly config: Config,
  ) {
    const reader = new ArgumentReader(words);
    this.options = new QueryOptions(config);
    this.steps = new Steps(config, false);
    this.mergingProtocol = readMerging(reader, this.options);
    this.query = reader.text(new ReplyError("No query string provided"));
    while (!reader.isDone) {
      if (!this.steps.accept(reader) && !this.options.accept(reader) && !this.accept(reader)) throw reader.unknown();
    }
    if (this.cursor && this.options.isCounted) {
      throw new ReplyError("FT.AGGREGATE does not support using WITHCOUNT and WITHCURSOR together");
    }
  }

  private accept(reader: ArgumentReader): boolean {
    const { keyword } = reader;
    if (["SUMMARIZE", "HIGHLIGHT", "RETURN", "EXPLAINSCORE", "WITHPAYLOADS"].includes(keyword)) {
      throw new ReplyError(`${keyword} is not supported on FT.AGGREGATE`);
    }
    if (reader.accept("WITHCURSOR")) this.readCursor(reader);
    else if (reader.accept("ADDSCORES")) this.addsScores = true;
    else if (reader.accept("WITHSCORES")) this.withScores = true;
    else if (reader.accept("WITHSORTKEYS")) this.withSortKeys = true;
    else if (reader.accept("NOCONTENT")) this.hasContent = false;
    else return false;
    return true;
  }

  private readCursor(reader: ArgumentReader): void {
    const longestMs = this.config.get(cursorMaxIdleMs);
    const cursor = { count: DEFAULT_CURSOR_ROWS, maxIdleMs: longestMs };
    for (this.cursor = cursor; ; ) {
      if (reader.accept("COUNT")) cursor.count = reader.integer("COUNT", 1);
      else if (reader.accept("MAXIDLE")) cursor.maxIdleMs = Math.min(reader.integer("MAXIDLE", 1), longestMs);
      else return;
    }
  }
}
