import { ReplyError } from "../../../protocol/errors.ts";
import type { Config } from "../../../settings/config.ts";
import type { ArgumentReader } from "../arguments.ts";
import * as settings from "../settings.ts";
import { findLanguage } from "../text/languages.ts";

const NO_PARAMETERS: ReadonlyMap<string, string> = new Map();
const NO_DIALECT = new ReplyError("Need an argument for DIALECT");
const BAD_DIALECT = new ReplyError("DIALECT requires a non negative integer >=1 and <= 4");
const BAD_TANH_FACTOR = new ReplyError("BM25STD_TANH_FACTOR must be between 1 and 10000 inclusive");

/** The options that say what a query matches and how it is scored. FT.SEARCH and FT.AGGREGATE share them. */
export class QueryOptions {
  dialect: number;
  timeoutMs: number;
  scorer: settings.ScorerName;
  tanhFactor: number;
  parameters = NO_PARAMETERS;
  /** Undefined is the index's. */
  language: string | undefined = undefined;
  expander = "DEFAULT";
  isVerbatim = false;
  keepsStopWords = false;
  slop = -1;
  isInOrder = false;
  inFields: readonly string[] = [];
  inKeys: readonly string[] | undefined = undefined;
  payload: string | undefined = undefined;
  /** FORMAT EXPAND. */
  isExpanded = false;
  /** WITHCOUNT or WITHOUTCOUNT, if one was given. */
  isCounted: boolean | undefined = undefined;
  private hasDialect = false;

  constructor(config: Config) {
    this.dialect = config.get(settings.defaultDialect);
    this.timeoutMs = config.get(settings.timeoutMs);
    this.scorer = config.get(settings.defaultScorer);
    this.tanhFactor = config.get(settings.tanhFactor);
  }

  /** Whether a JSON path gives all its matches, and not only the first. */
  get loadsAllMatches(): boolean {
    return this.dialect >= 3 || this.isExpanded;
  }

  /** Takes the next option if it is one of these, and tells whether it was. */
  accept(reader: ArgumentReader): boolean {
    const option = reader.keyword;
    reader.at++;
    if (this.readMatching(option, reader) || this.readRunning(option, reader)) return true;
    reader.at--;
    return false;
  }

  /** Refuses a format that the protocol or the index cannot give. */
  checkFormat(protocol: number, isJson: boolean): void {
    if (!this.isExpanded) return;
    if (this.hasDialect && this.dialect < 3) throw new ReplyError("EXPAND format requires dialect 3 or greater");
    if (protocol !== 3) throw new ReplyError("EXPAND format is only supported with RESP3");
    if (!isJson) throw new ReplyError("EXPAND format is only supported with JSON");
  }

  private readMatching(option: string, reader: ArgumentReader): boolean {
    if (option === "PARAMS") this.readParameters(reader);
    else if (option === "DIALECT") {
      if (reader.isDone) throw NO_DIALECT;
      this.dialect = reader.integer(BAD_DIALECT, 1, 4);
      this.hasDialect = true;
    } else if (option === "VERBATIM") this.isVerbatim = true;
    else if (option === "NOSTOPWORDS") this.keepsStopWords = true;
    else if (option === "INORDER") this.isInOrder = true;
    else if (option === "SLOP") this.slop = Math.trunc(reader.number(option));
    else if (option === "INFIELDS") this.inFields = reader.list(option);
    else if (option === "INKEYS") this.inKeys = reader.list(option);
    else if (option === "EXPANDER") this.expander = reader.text(option);
    else if (option === "LANGUAGE") {
      this.language = findLanguage(reader.text(option));
      if (this.language === undefined) throw new ReplyError("No such language");
    } else return false;
    return true;
  }

  private readRunning(option: string, reader: ArgumentReader): boolean {
    if (option === "SCORER") this.scorer = parseScorer(reader.text(option));
    else if (option === "PAYLOAD") this.payload = reader.text(option);
    else if (option === "WITHCOUNT" || option === "WITHOUTCOUNT") this.isCounted = option === "WITHCOUNT";
    else if (option === "TIMEOUT") {
      if (reader.isDone) throw new ReplyError("Need argument for TIMEOUT");
      this.timeoutMs = reader.integer(new ReplyError("TIMEOUT requires a non negative integer"));
    } else if (option === "BM25STD_TANH_FACTOR") {
      if (reader.isDone) throw new ReplyError("Need an argument for BM25STD_TANH_FACTOR");
      this.tanhFactor = reader.integer(BAD_TANH_FACTOR, 1, 10_000);
    } else if (option === "FORMAT") {
      const format = reader.text(new ReplyError("Need an argument for FORMAT"));
      if (!/^(expand|string)$/i.test(format)) throw new ReplyError(`FORMAT ${format} is not supported`);
      this.isExpanded = format.toUpperCase() === "EXPAND";
    } else return false;
    return true;
  }

  private readParameters(reader: ArgumentReader): void {
    const words = reader.list("PARAMS");
    if (this.parameters !== NO_PARAMETERS) {
      throw new ReplyError("Multiple PARAMS are not allowed. Parameters can be defined only once");
    }
    if (words.length === 0 || words.length % 2 !== 0)
      throw new ReplyError("Parameters must be specified in PARAM VALUE pairs");
    const parameters = new Map<string, string>();
    for (let at = 0; at < words.length; at += 2) {
      if (parameters.has(words[at])) throw new ReplyError(`Duplicate parameter \`${words[at]}\``);
      parameters.set(words[at], words[at + 1]);
    }
    this.parameters = parameters;
  }
}

export function parseScorer(name: string): settings.ScorerName {
  const scorer = settings.SCORER_NAMES.find((each) => each === name);
  if (scorer === undefined) throw new ReplyError(`No such scorer ${name}`);
  return scorer;
}
