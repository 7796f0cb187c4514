import { resolve } from "node:path";
import { Ownership } from "../commands/server/protection.ts";
import type { Engine } from "../engine/engine.ts";
import type { Feature } from "../engine/feature.ts";
import { dir } from "../persistence/settings.ts";
import type { Config } from "../settings/config.ts";
import { anyText, type Kind, oneOf, portNumber, SettingError, wordList, yesNo } from "../settings/kinds.ts";
import { type Setting, setting } from "../settings/setting.ts";

export const logLevel = setting({
  name: "loglevel",
  summary: "The least important messages that are logged: `debug`, `verbose`, `notice`, `warning` or `nothing`.",
  kind: oneOf("debug", "verbose", "notice", "warning", "nothing"),
  default: "notice",
});

export const logFile = setting({
  name: "logfile",
  summary: "The file for the server's messages. With none they go to standard output.",
  kind: anyText,
  default: "",
  isFixed: true,
});

export const logFormat = setting({
  name: "log-format",
  summary: "`legacy` for lines like Redis's, `json` for one object a line, or `logfmt`.",
  kind: oneOf("legacy", "json", "logfmt"),
  default: "legacy",
});

export const logTimestampFormat = setting({
  name: "log-timestamp-format",
  summary: "`legacy`, `iso8601` or `milliseconds`. In JSON, `legacy` gives ISO 8601 too.",
  kind: oneOf("legacy", "iso8601", "milliseconds"),
  default: "legacy",
});

export const syslogEnabled = setting({
  name: "syslog-enabled",
  summary: "Sends the messages to the system's log too, through its `logger` program.",
  kind: yesNo,
  default: "no",
  isFixed: true,
});

export const syslogIdent = setting({
  name: "syslog-ident",
  summary: "The server's name in the system's log.",
  kind: anyText,
  default: "redis",
  isFixed: true,
});

export const syslogFacility = setting({
  name: "syslog-facility",
  summary: "The facility in the system's log: `user`, or `local0` to `local7`.",
  kind: oneOf("user", ...Array.from({ length: 8 }, (_, index) => `local${index}`)),
  default: "local0",
  isFixed: true,
});

export const oomScoreAdj = setting({
  name: "oom-score-adj",
  summary:
    "Sets Linux's OOM score to `oom-score-adj-values`: `absolute`, or with `yes` or `relative` added to its own.",
  kind: oneOf("no", "yes", "relative", "absolute"),
  default: "no",
});

const threeScores: Kind<string[]> = {
  ...wordList,
  parse(text) {
    const words = wordList.parse(text);
    if (words.length !== 3) throw new SettingError("wrong number of arguments");
    if (words.every((word) => /^-?\d+$/.test(word) && Math.abs(Number(word)) <= 2000)) return words;
    throw new SettingError("Invalid oom-score-adj-values, elements must be between -2000 and 2000.");
  },
};

export const oomScoreValues = setting({
  name: "oom-score-adj-values",
  summary: "The OOM scores of a primary and of a replica. The third is for child processes, and there are none.",
  kind: threeScores,
  default: "0 200 800",
});

export const serverCpuList = setting({
  name: "server-cpulist",
  aliases: ["server_cpulist"],
  summary: "The processors that the main thread may use, such as `0-7:2`. It is set through `taskset`.",
  kind: anyText,
  default: "",
  isFixed: true,
});

export const daemonize = setting({
  name: "daemonize",
  summary: "Runs the server in the background. The command returns once it is ready.",
  kind: yesNo,
  default: "no",
  isFixed: true,
});

export const pidFile = setting({
  name: "pidfile",
  summary: "A file that holds the process id while the server runs.",
  kind: anyText,
  default: "",
  isFixed: true,
});

export const supervised = setting({
  name: "supervised",
  summary: "`systemd` or `upstart` tells that manager when the server is ready. `auto` finds out which is listening.",
  kind: oneOf("no", "auto", "systemd", "upstart"),
  default: "no",
  isFixed: true,
});

export const setProcTitle = setting({
  name: "set-proc-title",
  summary: "Replaces the command line that `ps` shows by `proc-title-template`.",
  kind: yesNo,
  default: "yes",
  isFixed: true,
});

const TITLE_VARIABLES = /\{(title|listen-addr|server-mode|config-file|port|tls-port|unixsocket)\}/g;

const titleTemplate: Kind<string> = {
  parse(text) {
    if (text.trim() !== "" && !text.replace(TITLE_VARIABLES, "").includes("{")) return text;
    throw new SettingError("template format is invalid or contains unknown variables");
  },
  format: (text) => text,
};

export const procTitleTemplate = setting({
  name: "proc-title-template",
  summary: "The process title. It may also hold `{port}`, `{tls-port}`, `{unixsocket}` and `{config-file}`.",
  kind: titleTemplate,
  default: "{title} {listen-addr} {server-mode}",
});

export const metricsPort = setting({
  name: "metrics-port",
  summary: "Serves Prometheus metrics at `/metrics` on this port of 127.0.0.1. 0 turns that off.",
  kind: portNumber,
  default: "0",
});

export const httpPort = setting({
  name: "http-port",
  summary:
    "Serves Upstash's REST API on this port, at the addresses of `bind`. It needs `http-token`. 0 turns that off.",
  kind: portNumber,
  default: "0",
});

/** A path among the settings is relative to `dir`, as in Redis. Empty stays empty. */
export function pathOf(config: Config, path: Setting<string>): string {
  return config.get(path) && resolve(config.get(dir), config.get(path));
}

/** The service manager that the settings name, if it has started this process. */
export function supervisorOf(config: Config): "systemd" | "upstart" | undefined {
  const wanted = config.get(supervised);
  if ((wanted === "auto" || wanted === "upstart") && process.env.UPSTART_JOB) return "upstart";
  return (wanted === "auto" || wanted === "systemd") && process.env.NOTIFY_SOCKET ? "systemd" : undefined;
}

const settings = [
  logLevel,
  logFile,
  logFormat,
  logTimestampFormat,
  syslogEnabled,
  syslogIdent,
  syslogFacility,
  oomScoreAdj,
  oomScoreValues,
  serverCpuList,
  daemonize,
  pidFile,
  supervised,
  setProcTitle,
  procTitleTemplate,
  metricsPort,
  httpPort,
];

function refuseIfEmbedded(engine: Engine): void {
  if (engine.service(Ownership).ownsProcess) return;
  // These only qualify another setting.
  const harmless: unknown[] = [syslogIdent, syslogFacility, oomScoreValues];
  for (const each of (settings as Setting[]).filter((setting) => !harmless.includes(setting))) {
    engine.config.watch(each, () => {
      if (engine.config.text(each) === each.default) return;
      throw new SettingError(`'${each.name}' applies only to the server program, not to an embedded database`);
    });
  }
}

/** The settings that `src/bin` carries out. */
export const program: Feature = {
  settings,
  info: { server: ({ config }) => ({ process_supervised: supervisorOf(config) ?? "no" }) },
  open: async (engine) => refuseIfEmbedded(engine),
};
