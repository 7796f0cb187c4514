import { resolve } from "node:path";
import { Ownership } from "../commands/server/ownership.ts";
import type { Engine } from "../engine/engine.ts";
import type { Feature } from "../engine/feature.ts";
import { dir } from "../persistence/settings.ts";
import type { Config } from "../settings/config.ts";
import { anyText, type Kind, oneOf, portNumber, SettingError, yesNo } from "../settings/kinds.ts";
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
  summary: "`legacy` for lines like Redis's, or `json` for one object a line.",
  kind: oneOf("legacy", "json"),
  default: "legacy",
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
  summary: "`systemd` tells systemd when the server is ready. `auto` does so if systemd is listening.",
  kind: oneOf("no", "auto", "systemd"),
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

/** A path among the settings is relative to `dir`, as in Redis. Empty stays empty. */
export function pathOf(config: Config, path: Setting<string>): string {
  return config.get(path) && resolve(config.get(dir), config.get(path));
}

export function isUnderSystemd(config: Config): boolean {
  return config.get(supervised) !== "no" && Boolean(process.env.NOTIFY_SOCKET);
}

const settings = [
  logLevel,
  logFile,
  logFormat,
  daemonize,
  pidFile,
  supervised,
  setProcTitle,
  procTitleTemplate,
  metricsPort,
];

function refuseIfEmbedded(engine: Engine): void {
  if (engine.service(Ownership).ownsProcess) return;
  for (const each of settings as Setting[]) {
    engine.config.watch(each, () => {
      if (engine.config.text(each) === each.default) return;
      throw new SettingError(`'${each.name}' applies only to the server program, not to an embedded database`);
    });
  }
}

/** The settings that `src/bin` carries out. */
export const program: Feature = {
  settings,
  info: { server: ({ config }) => ({ process_supervised: isUnderSystemd(config) ? "systemd" : "no" }) },
  open: async (engine) => refuseIfEmbedded(engine),
};
