import { parseDoubleText } from "../../../memory/doubles.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import type { VectorNode } from "../query/tree.ts";
import { general } from "../values.ts";
import type { VectorSettings } from "./settings.ts";

const MAX_K = 2 ** 58;

const invalidQuery = (what: string): ReplyError => new ReplyError(`Error parsing vector similarity query: ${what}`);
const invalid = (what: string): ReplyError => new ReplyError(`Error parsing vector similarity parameters: ${what}`);
const UNKNOWN_OPTION = invalid("Invalid option");
const BAD_VALUE = invalid("Invalid value was given");
const NOT_HYBRID = invalid("hybrid query attributes were sent for a non-hybrid query");

function countOf(text: string): number {
  if (!/^\+?\d+$/.test(text) || Number(text) === 0 || Number(text) >= 2 ** 63) throw BAD_VALUE;
  return Number(text);
}

/** The options of one KNN or range query, checked against its field. */
export class VectorOptions {
  ef: number;
  epsilon: number;
  /** With a filter: "adhoc_bf" measures all its documents, and "batches" walks the graph. */
  policy: string | undefined = undefined;

  constructor(
    private readonly node: VectorNode,
    private readonly settings: VectorSettings,
  ) {
    const { vector, search, limit } = node;
    if (vector.length !== settings.sizeBytes) {
      throw invalidQuery(
        `query vector blob size (${vector.length}) does not match index's expected size (${settings.sizeBytes}).`,
      );
    }
    if (limit < 0) throw invalidQuery(`negative radius (${general(limit)}) given in a range query`);
    if (search === "KNN" && limit > MAX_K) {
      throw invalidQuery(`query KNN K parameter is too large, must not exceed ${BigInt(MAX_K)}`);
    }
    this.ef = settings.searchEf;
    this.epsilon = settings.epsilon;
    const given = new Set<string>();
    for (const [name, value] of node.options) {
      if (given.has(name.toUpperCase())) throw invalid("Parameter was specified twice");
      given.add(name.toUpperCase());
      this.set(name.toUpperCase(), value);
    }
    if (this.policy !== "adhoc_bf") return;
    if (given.has("BATCH_SIZE")) throw invalid("'batch size' is irrelevant for the selected policy");
    if (given.has("EF_RUNTIME")) throw invalid("'EF_RUNTIME' is irrelevant for the selected policy");
  }

  private set(name: string, value: string): void {
    const { search, children } = this.node;
    const { algorithm } = this.settings;
    if (name === "SHARD_K_RATIO") shardRatioOf(value);
    else if (name === "BATCH_SIZE" || name === "HYBRID_POLICY") {
      if (children.length === 0) throw NOT_HYBRID;
      if (name === "BATCH_SIZE") this.ef = Math.max(this.ef, countOf(value));
      else if (/^(batches|adhoc_bf)$/i.test(value)) this.policy = value.toLowerCase();
      else throw invalid("invalid hybrid policy was given");
    } else if (name === "EPSILON" && algorithm !== "FLAT") {
      if (search !== "RANGE") throw invalid("range query attributes were sent for a non-range query");
      this.epsilon = parseDoubleText(value);
      if (!(this.epsilon > 0)) throw BAD_VALUE;
    } else if (name === "EF_RUNTIME" && algorithm === "HNSW" && search === "KNN") this.ef = countOf(value);
    else if (name === "SEARCH_WINDOW_SIZE" && algorithm === "SVS-VAMANA") this.ef = countOf(value);
    else throw UNKNOWN_OPTION;
  }
}

/** It allows each shard to give fewer than K. They all give K, which is as accurate as any ratio asks. */
export function shardRatioOf(text: string): number {
  const ratio = parseDoubleText(text);
  if (Number.isNaN(ratio)) throw new ReplyError(`Invalid shard k ratio value '${text}'`);
  if (ratio > 0 && ratio <= 1) return ratio;
  throw new ReplyError(
    `Invalid shard k ratio value: Shard k ratio must be greater than 0 and at most 1 (got ${general(ratio)})`,
  );
}
