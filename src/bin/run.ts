// `merzdb run`: a server that lives as long as one command. It runs in this process, so nothing can leave it behind.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { constants } from "node:os";
import { isatty } from "node:tty";
import { catalog } from "../features.ts";
import { httpToken } from "../http/settings.ts";
import { COMMAND_LINE, readCommandLine } from "../server/command-line.ts";
import type { Instance } from "../server/instance.ts";
import { daemonize } from "../server/program.ts";
import { Config, type Directive } from "../settings/config.ts";
import { SettingError } from "../settings/kinds.ts";
import { escapeUnsafe, Log } from "./log.ts";
import type { Serve } from "./server.ts";
import { httpUrlOf, localHostOf, urlsOf } from "./urls.ts";

const USAGE = `Usage: merzdb run [file.conf] [--setting value ...] -- COMMAND [argument ...]

Starts a server in memory on a free port, and runs COMMAND with REDIS_URL, REDIS_HOST and REDIS_PORT set,
and for @upstash/redis UPSTASH_REDIS_REST_URL and UPSTASH_REDIS_REST_TOKEN.
The server ends with COMMAND, whose exit status becomes that of merzdb.

  merzdb run -- npm test
  merzdb run --port 6379 -- npm test          for a program that knows only this port
  merzdb run --dir .data -- npm run dev       keeps the data between runs`;

const SIGNALS = ["SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR2", "SIGBREAK"] as const;
/** A terminal sends these to the command itself, and a second Ctrl-C makes many programs skip their clean-up. */
const KEYBOARD_SIGNALS = ["SIGINT", "SIGQUIT"];
const MAX_PORT_ATTEMPTS = 5;
/** In a config file these belong to a real server, which may be running. */
const REAL_SERVER_SETTING = /^(dir|port|(http|metrics)-port|unixsocket|pidfile|logfile|daemonize|supervised)$/i;

const directive = (name: string, value: string): Directive => ({ name, words: [value], source: "merzdb run" });

async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}

/** What the command finds in its environment. */
function variablesFor(instance: Instance, password: string): Record<string, string> {
  const [url = ""] = urlsOf(instance);
  const httpUrl = httpUrlOf(instance);
  return {
    REDIS_URL: password ? url.replace("//", `//default:${encodeURIComponent(password)}@`) : url,
    REDIS_HOST: localHostOf(instance),
    REDIS_PORT: String(instance.network.port),
    ...(password && { REDIS_PASSWORD: password }),
    ...(httpUrl && {
      UPSTASH_REDIS_REST_URL: httpUrl,
      UPSTASH_REDIS_REST_TOKEN: instance.engine.config.get(httpToken),
    }),
  };
}

/** Backslashes before a quote are doubled, or the last would hide it. */
const quoteForWindows = (word: string): string => `"${word.replace(/\\+(?="|$)/g, "$&$&").replaceAll('"', '""')}"`;

/** Gives the exit status that a shell would. */
function runCommand(words: string[], variables: Record<string, string>): Promise<number> {
  const options = { stdio: "inherit", env: { ...process.env, ...variables } } as const;
  const quoted = words.map((word) => (/^[\w./\\:=@-]+$/.test(word) ? word : quoteForWindows(word)));
  // On Windows, npm and most of what it installs are scripts that only the shell can start.
  const child =
    process.platform === "win32"
      ? spawn(quoted.join(" "), { ...options, shell: true })
      : spawn(words[0], words.slice(1), options);
  for (const signal of SIGNALS) {
    // On Windows the console tells the command of every signal, and passing one on would kill it at once.
    const isShared = process.platform === "win32" || (isatty(0) && KEYBOARD_SIGNALS.includes(signal));
    process.on(signal, () => isShared || child.kill(signal));
  }
  return new Promise((resolve) => {
    child.on("exit", (code, signal) => resolve(code ?? 128 + constants.signals[signal as NodeJS.Signals]));
    child.on("error", ({ code }: NodeJS.ErrnoException) => {
      const reason = code === "ENOENT" ? "there is no such command" : code;
      console.error(`merzdb: cannot run '${escapeUnsafe(words[0])}': ${reason}`);
      resolve(code === "ENOENT" ? 127 : 126);
    });
  });
}

/** Gives the exit status. */
export async function run(argv: string[], runServer: Serve): Promise<number> {
  if (argv[0] === "--help" || argv[0] === "-h") {
    console.log(USAGE);
    return 0;
  }
  const hasSettings = /^-|\.conf$/.test(argv[0] ?? "");
  const end = hasSettings ? argv.indexOf("--") : -1;
  const command = argv.slice(end + 1);
  if (!command[0] || (hasSettings && end < 0)) throw new SettingError("give a command, as in: merzdb run -- npm test");
  const given = readCommandLine(hasSettings ? argv.slice(0, end) : []).directives.filter(
    ({ name, source }) => source === COMMAND_LINE || !REAL_SERVER_SETTING.test(name),
  );
  const isFlag = (name: string): boolean => given.some((each) => each.name.toLowerCase() === name);
  const unnamedPorts = ["port", "http-port"].filter((name) => !isFlag(name));

  for (let attempt = 1; ; attempt++) {
    const directives = [directive("loglevel", "warning"), directive("http-token", randomUUID()), ...given];
    if (!isFlag("dir")) directives.push(directive("dir", ""));
    for (const name of unnamedPorts) directives.push(directive(name, String(await freePort())));
    const config = new Config(catalog.settingsByName);
    config.load(directives);
    if (config.get(daemonize)) throw new SettingError("merzdb run does not take 'daemonize yes'");
    const password = given.findLast(({ name }) => name.toLowerCase() === "requirepass")?.words[0] ?? "";
    let status = 1;
    try {
      await runServer({ directives, filePath: undefined }, new Log(config, process.stderr), async (instance) => {
        status = await runCommand(command, variablesFor(instance, password));
      });
      return status;
    } catch (error) {
      // Another program has taken the free port meanwhile.
      const isTaken = (error as NodeJS.ErrnoException).code === "EADDRINUSE" && unnamedPorts.length > 0;
      if (!isTaken || attempt === MAX_PORT_ATTEMPTS) throw error;
    }
  }
}
