import type { Call } from "../../../engine/call.ts";
import { keyAt } from "../../../engine/key-spec.ts";
import { entryOf } from "../../../keyspace/database.ts";
import { feedingRule, rulesInForce } from "../links.ts";
import { Rule, storeRules } from "../storage/rule.ts";
import type { Series } from "../storage/series.ts";
import { createSeries, defaultOptions, OPTIONS_SYNTAX, readOptions } from "./creation.ts";
import { badArity, command, integerAt, refusal, seriesOf } from "./family.ts";
import { BAD_AGGREGATION, readAggregators, readDurationMs } from "./query-options.ts";

const BAD_ALIGNMENT = refusal("Couldn't parse alignTimestamp");
const RULE_KEYS = [keyAt(1, "RW access update"), keyAt(2, "RW update")];

export const create = command({
  name: "ts.create",
  summary: "Creates a time series.",
  complexity: "O(1)",
  arguments: `key ${OPTIONS_SYNTAX}`,
  arity: -2,
  flags: ["write", "denyoom", "fast"],
  keys: [keyAt(1, "RW insert")],
  event: "ts.create",
  run(call) {
    const options = { ...defaultOptions(call), ...readOptions(call, 2) };
    if (call.db.exists(call.args.at(1))) throw refusal("key already exists");
    createSeries(call, call.args.at(1), options);
    call.reply.ok();
  },
});

export const alter = command({
  name: "ts.alter",
  summary: "Changes the options of a time series, or replaces its labels.",
  complexity: "O(N) for N labels",
  arguments: `key ${OPTIONS_SYNTAX.replace(/\[ENCODING.*?\] /, "")}`,
  arity: -2,
  flags: ["write", "denyoom"],
  keys: [keyAt(1, "RW update")],
  event: "ts.alter",
  run(call) {
    const given = readOptions(call, 2);
    const series = seriesOf(call.db.edit(call.args.at(1)));
    series.configure({ ...series.options, ...given });
    series.cell.changed();
    call.reply.ok();
  },
});

function announceRule({ db, command, reply }: Call, source: Series, destination: Series): void {
  source.cell.changed();
  destination.cell.changed();
  db.announce(entryOf(source), `${command.name}:src`);
  db.announce(entryOf(destination), `${command.name}:dest`);
  reply.ok();
}

export const createRule = command({
  name: "ts.createrule",
  summary: "Has each bucket of a time series aggregated into another, from now on.",
  complexity: "O(1)",
  arguments: "sourceKey destKey AGGREGATION aggregator bucketDuration [alignTimestamp]",
  arity: -6,
  flags: ["write", "fast"],
  keys: RULE_KEYS,
  run(call) {
    const { args, db } = call;
    if (args.count > 7 || !args.is(3, "aggregation")) throw badArity(call);
    integerAt(args, 5, BAD_AGGREGATION);
    const aggregators = readAggregators(args.text(4));
    const durationMs = readDurationMs(args, 5);
    const alignmentMs = args.count === 7 ? args.integer(6, BAD_ALIGNMENT) : 0;
    if (alignmentMs < 0) throw BAD_ALIGNMENT;
    if (aggregators.length > 1) throw refusal("CREATERULE requires exactly one aggregation type");
    const [sourceKey, key] = [args.at(1), args.at(2)];
    if (sourceKey.equals(key)) throw refusal("the source key and destination key should be different");
    const source = seriesOf(db.edit(sourceKey));
    if (feedingRule(source)) throw refusal("the source key already has a source rule");
    const destination = seriesOf(db.edit(key));
    if (rulesInForce(destination).length > 0) throw refusal("the destination key already has a dst rule");
    if (feedingRule(destination)) throw refusal("the destination key already has a src rule");
    const rules = [...rulesInForce(source), Rule.create(key, aggregators[0], durationMs, alignmentMs)];
    storeRules(source, rules);
    destination.sourceKey = sourceKey;
    announceRule(call, source, destination);
  },
});

export const deleteRule = command({
  name: "ts.deleterule",
  summary: "Ends a compaction rule. The destination keeps its samples.",
  complexity: "O(1)",
  arguments: "sourceKey destKey",
  arity: 3,
  flags: ["write", "fast"],
  keys: RULE_KEYS,
  run(call) {
    const { args, db } = call;
    const source = seriesOf(db.edit(args.at(1)));
    const rules = rulesInForce(source);
    const kept = rules.filter((rule) => !rule.key.equals(args.at(2)));
    if (kept.length === rules.length) throw refusal("compaction rule does not exist");
    const destination = seriesOf(db.edit(args.at(2)));
    storeRules(source, kept);
    destination.sourceKey = undefined;
    announceRule(call, source, destination);
  },
});
