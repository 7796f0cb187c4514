import { dirname, join } from "node:path";
import type { Config } from "../settings/config.ts";
import type { FileSystem } from "./disk/file-system.ts";
import { temporaryPathOf } from "./disk/files.ts";
import { LogFolder } from "./log/log-folder.ts";
import { EMPTY_MANIFEST, filesOf } from "./log/manifest.ts";
import { readAuxFields } from "./rdb/read-file.ts";
import { appendDirname, appendFilename, dbFilename, dir } from "./settings.ts";
import { VERSION_AUX } from "./snapshot/snapshotter.ts";

/** A dump's time is in whole seconds, and is taken a moment after its instant. */
const CLOCK_SLACK_MS = 2000;

/**
 * The folder with the dump and the log. A log that exists is never older than a dump of ours, because saving a dump
 * that the log does not cover removes the log. So a start prefers the log, whatever `appendonly` says.
 */
export class DataFolder {
  readonly path: string;
  readonly log: LogFolder;
  /** The log of Redis 6 and earlier, which is a single file. */
  private readonly legacyLogPath: string;
  private unlock: (() => Promise<void>) | undefined;

  constructor(
    readonly fs: FileSystem,
    private readonly config: Config,
  ) {
    this.path = config.get(dir);
    this.legacyLogPath = join(this.path, config.get(appendFilename));
    this.log = new LogFolder(fs, join(this.path, config.get(appendDirname)), config.get(appendFilename));
  }

  get dumpPath(): string {
    return join(this.path, this.config.get(dbFilename));
  }

  get isClaimed(): boolean {
    return this.unlock !== undefined;
  }

  /** Comes before any change to the folder. A server that keeps nothing never claims it. */
  async claim(): Promise<void> {
    if (this.unlock) return;
    const { fs, path } = this;
    if (!(await fs.status(path))) {
      await fs.makeFolder(path);
      await fs.syncFolder(dirname(path));
    }
    this.unlock = await fs.lock(path);
    await fs.remove(temporaryPathOf(this.dumpPath));
  }

  async release(): Promise<void> {
    await this.unlock?.();
    this.unlock = undefined;
  }

  /** The files of the log in order, if there is one. */
  async findLog(): Promise<string[]> {
    const { fs, log, legacyLogPath } = this;
    const hasLegacyLog = (await fs.status(legacyLogPath)) !== undefined;
    if (hasLegacyLog || (await fs.status(log.manifestPath))) await this.claim();
    await log.readManifest();
    if (log.exists) return filesOf(log.manifest).map((file) => log.pathOf(file));
    return hasLegacyLog ? [legacyLogPath] : [];
  }

  /** Redis leaves its log behind when it runs with `appendonly no`. Only the times can tell that this has happened. */
  async hasNewerForeignDump(logPaths: readonly string[]): Promise<boolean> {
    const { fs, dumpPath } = this;
    const [dump, ...logFiles] = await Promise.all([dumpPath, ...logPaths].map((path) => fs.status(path)));
    const logMs = Math.max(...logFiles.map((status) => status?.modifiedMs ?? Infinity)) + CLOCK_SLACK_MS;
    if (!dump || dump.modifiedMs <= logMs) return false;
    const aux = await readAuxFields(fs, dumpPath);
    return !aux.has(VERSION_AUX) && Number(aux.get("ctime")) * 1000 > logMs;
  }

  /** Renames a log that another program's dump has overtaken. */
  async setLogAside(): Promise<void> {
    await this.setLegacyLogAside();
    if (this.log.exists) await this.setAside(this.log.path);
    this.log.manifest = EMPTY_MANIFEST;
  }

  /** Renames a dump that another program wrote, so that a save does not overwrite it. Tells whether there was one. */
  async setForeignDumpAside(): Promise<boolean> {
    const { fs, dumpPath } = this;
    if (!(await fs.status(dumpPath))) return false;
    const aux = await readAuxFields(fs, dumpPath).catch(() => undefined);
    if (aux?.has(VERSION_AUX)) return false;
    await this.setAside(dumpPath);
    return true;
  }

  async setLegacyLogAside(): Promise<void> {
    if (await this.fs.status(this.legacyLogPath)) await this.setAside(this.legacyLogPath);
  }

  private async setAside(path: string): Promise<void> {
    await this.fs.rename(path, `${path}.replaced-${Date.now()}`);
    await this.fs.syncFolder(this.path);
  }
}
