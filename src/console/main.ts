import { once } from "node:events";
import { Failure, reportFailures } from "../client/failure.ts";
import { describeOptions, parseInteger, parseOptions } from "../client/options.ts";
import { addressOf, CONNECTION_OPTIONS, targetOf } from "../client/target.ts";
import { MAX_PORT } from "../settings/kinds.ts";
import { startConsole } from "./start.ts";

export { startConsole };

const DEFAULT_PORT = "6390";

const OPTIONS = {
  listen: { short: "l", value: "PORT", help: `The page's port on 127.0.0.1 (${DEFAULT_PORT}; 0 picks a free one)` },
  ...CONNECTION_OPTIONS,
  help: { help: "Print this help" },
};

const USAGE = `Usage: merzdb console [options]

Serves a page for browsing, editing and watching a merzdb or Redis server.

${describeOptions(OPTIONS)}`;

/** `merzdb console`. Serves until it is told to stop, then resolves to the exit status. */
export function main(argv: string[]): Promise<number> {
  return reportFailures(async () => {
    const { values, rest } = parseOptions(argv, OPTIONS);
    if ("help" in values) {
      console.log(USAGE);
      return 0;
    }
    if (rest.length > 0) throw new Failure(`Unexpected "${rest[0]}". See --help.`);
    const wantedPort = parseInteger("--listen", values.listen ?? DEFAULT_PORT, 0, MAX_PORT);
    const target = targetOf(values);
    const advice = "Choose another with --listen PORT, or --listen 0 for any free one.";
    const { url, close } = await startConsole(target, wantedPort, advice);
    const stopped = Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
    console.log(`The console for ${addressOf(target)} is at\n\n  ${url}\n`);
    console.log("Anyone on this machine who has that address can change the data. Press Ctrl-C to stop.");
    await stopped;
    close();
    return 0;
  });
}
