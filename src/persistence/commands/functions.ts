import { Libraries, loadTimeoutMs } from "../../commands/scripting/libraries.ts";
import { checkArgumentLimit } from "../../commands/subcommand-error.ts";
import { family } from "../../engine/command.ts";
import { Bytes } from "../../memory/bytes.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { DamageError } from "../../rdb/damage.ts";
import { PORTABLE_VERSION } from "../../rdb/format.ts";
import { RdbOutput } from "../../rdb/output.ts";
import type { Config } from "../../settings/config.ts";
import { writeLibraries } from "../rdb/libraries.ts";
import { hasValidFooter, readLibrariesPayload, writeFooter } from "../rdb/payload.ts";
import { BAD_FOOTER } from "./dump.ts";

const command = family("scripting", "scripting");

const BAD_POLICY = new ReplyError("ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.");

function sourcesOf(payload: Bytes, config: Config): string[] {
  if (!hasValidFooter(payload, config)) throw BAD_FOOTER;
  try {
    const sources = readLibrariesPayload(payload);
    if (sources === undefined) throw new ReplyError("ERR given type is not a function");
    return sources;
  } catch (error) {
    throw error instanceof DamageError ? new ReplyError("ERR Failed loading library payload") : error;
  }
}

export function payloadOfSources(sources: Iterable<string>): Bytes {
  const output = new RdbOutput();
  writeLibraries(sources, output);
  writeFooter(output, PORTABLE_VERSION);
  return new Bytes().point(output.block, 0, output.length);
}

export const functionCommands = [
  command({
    name: "function|dump",
    summary: "Gives all the libraries in the form that FUNCTION RESTORE takes.",
    since: "7.0.0",
    complexity: "O(N) for N functions",
    arity: 2,
    flags: ["noscript"],
    run({ engine, reply }) {
      reply.bulk(payloadOfSources(engine.service(Libraries).sources));
    },
  }),
  command({
    name: "function|restore",
    summary: "Loads the libraries that FUNCTION DUMP gave.",
    since: "7.0.0",
    complexity: "O(N) for N functions",
    arguments: "serialized-value [FLUSH | APPEND | REPLACE]",
    arity: -3,
    flags: ["write", "denyoom", "noscript"],
    tips: ["request_policy:all_shards", "response_policy:all_succeeded"],
    run(call) {
      const { args, engine, reply } = call;
      checkArgumentLimit(args, 4);
      const policy = args.count === 4 ? args.option(3, ["append", "replace", "flush"], BAD_POLICY) : "append";
      const sources = sourcesOf(args.at(2), engine.config);
      engine.service(Libraries).restore(sources, policy, loadTimeoutMs(call));
      engine.keyspace.changes++;
      // An older replica would refuse a newer server's payload.
      call.propagate(["FUNCTION", "RESTORE", payloadOfSources(sources), policy.toUpperCase()]);
      reply.ok();
    },
  }),
];
