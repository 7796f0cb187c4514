import { appendFileSync, mkdirSync } from "node:fs";
import type { Engine } from "../engine/engine.ts";
import type { LogLevel } from "../engine/host.ts";
import { OWNER_ONLY_FOLDER } from "../persistence/disk/node-file-system.ts";
import { dir } from "../persistence/settings.ts";
import {
  logFile,
  logFormat,
  logLevel,
  logTimestampFormat,
  pathOf,
  syslogEnabled,
  syslogFacility,
  syslogIdent,
} from "../server/program.ts";
import type { Config } from "../settings/config.ts";
import { SettingError } from "../settings/kinds.ts";
import { Syslog } from "./syslog.ts";

/** Redis's mark for each level, least important first. */
const MARKS = { debug: ".", verbose: "-", notice: "*", warning: "#", nothing: "" };
const LEVELS = Object.keys(MARKS);
/** What could start a forged line, drive a terminal or reorder the text around it. */
const UNSAFE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

const hex = (character: string, digits: number): string => character.charCodeAt(0).toString(16).padStart(digits, "0");

export function escapeUnsafe(text: string): string {
  return text.replace(UNSAFE, (character) =>
    character < "\u0100" ? `\\x${hex(character, 2)}` : `\\u${hex(character, 4)}`,
  );
}

/** Local time, as in "03 Jan 2027 15:04:05.678". */
function legacyTime(now: Date): string {
  const [, month, day, year, time] = now.toString().split(" ");
  return `${day} ${month} ${year} ${time}.${String(now.getMilliseconds()).padStart(3, "0")}`;
}

/** The server's messages, one a line. */
export class Log {
  private config: Config;
  private engine: Engine | undefined = undefined;
  private readonly path: string;
  private readonly syslog: Syslog | undefined;
  /** What is logged before the server listens waits, so that its address comes first. */
  private early: [LogLevel, string][] | undefined = [];

  constructor(
    config: Config,
    private readonly output: NodeJS.WriteStream = process.stdout,
  ) {
    this.config = config;
    this.path = pathOf(config, logFile);
    const warn = (message: string): void => this.write("warning", message);
    this.syslog = config.get(syslogEnabled)
      ? new Syslog(config.get(syslogIdent), config.get(syslogFacility), warn)
      : undefined;
    // A reader that has gone must not take the server with it.
    output.on("error", () => {});
    try {
      if (!this.path) return;
      if (config.get(dir)) mkdirSync(config.get(dir), { recursive: true, mode: OWNER_ONLY_FOLDER });
      appendFileSync(this.path, "");
    } catch (error) {
      throw new SettingError(`'logfile': ${(error as Error).message}`);
    }
  }

  /** From here on it follows the engine's role and CONFIG SET. */
  follow(engine: Engine): void {
    this.engine = engine;
    this.config = engine.config;
  }

  /** Writes the first line, and then what has waited for it. */
  begin(greeting?: string): void {
    const { early = [] } = this;
    this.early = undefined;
    if (greeting) this.write("notice", greeting);
    for (const [level, message] of early) this.write(level, message);
  }

  readonly write = (level: LogLevel, message: string): void => {
    if (this.early) return void this.early.push([level, message]);
    if (LEVELS.indexOf(level) < LEVELS.indexOf(this.config.get(logLevel))) return;
    const line = `${this.format(level, message)}\n`;
    try {
      // Opening the file for each line lets logrotate move it at any time.
      if (this.path) appendFileSync(this.path, line);
      else this.output.write(line);
      this.syslog?.write(level, escapeUnsafe(message));
    } catch {
      // A full disk must not stop the server.
    }
  };

  private format(level: LogLevel, message: string): string {
    const { pid } = process;
    const role = this.engine?.role ?? "master";
    const format = this.config.get(logFormat);
    const timestamp = this.timestamp(new Date());
    if (format === "legacy")
      return `${pid}:${role === "master" ? "M" : "S"} ${timestamp} ${MARKS[level]} ${escapeUnsafe(message)}`;
    const line =
      format === "json"
        ? JSON.stringify({ pid, role, timestamp, level, message })
        : `pid=${pid} role=${role} timestamp="${timestamp}" level=${level} message=${JSON.stringify(message)}`;
    return line.replace(UNSAFE, (character) => `\\u${hex(character, 4)}`);
  }

  private timestamp(now: Date): string {
    const format = this.config.get(logTimestampFormat);
    if (format === "milliseconds") return String(now.getTime());
    return format === "iso8601" || this.config.get(logFormat) === "json" ? now.toISOString() : legacyTime(now);
  }
}
