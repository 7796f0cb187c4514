import { dirname, join } from "node:path";
import type { FileSystem } from "../engine/file-system.ts";
import type { Config } from "../settings/config.ts";
import { AofDirectory } from "./aof/directory.ts";
import { EMPTY_MANIFEST, filesOf } from "./aof/manifest.ts";
import { temporaryPathOf } from "./disk/files.ts";
import { readAuxFields } from "./rdb/read-file.ts";
import { appendDirname, appendFilename, dbFilename, dir } from "./settings.ts";
import { VERSION_AUX } from "./snapshot/snapshotter.ts";

/** A dump's time is in whole seconds, and is taken a moment after its instant. */
const CLOCK_SLACK_MS = 2000;

/**
 * The folder with the dump and the AOF. An AOF that exists is never older than a dump of ours, because saving a dump
 * that the AOF does not cover removes the AOF. So a start prefers the AOF, whatever `appendonly` says.
 */
export class DataFolder {
  readonly path: string;
  readonly aof: AofDirectory;
  /** The AOF of Redis 6 and earlier, which is a single file. */
  private readonly legacyAofPath: string;
  private unlock: (() => Promise<void>) | undefined;

  constructor(
    readonly fs: FileSystem,
    private readonly config: Config,
  ) {
    this.path = config.get(dir);
    this.legacyAofPath = join(this.path, config.get(appendFilename));
    this.aof = new AofDirectory(fs, join(this.path, config.get(appendDirname)), config.get(appendFilename));
  }

  get rdbPath(): string {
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
    await fs.remove(temporaryPathOf(this.rdbPath));
  }

  async release(): Promise<void> {
    await this.unlock?.();
    this.unlock = undefined;
  }

  /** The files of the AOF in order, if there is one. */
  async findAof(): Promise<string[]> {
    const { fs, aof, legacyAofPath } = this;
    const hasLegacyAof = (await fs.status(legacyAofPath)) !== undefined;
    if (hasLegacyAof || (await fs.status(aof.manifestPath))) await this.claim();
    await aof.readManifest();
    if (aof.exists) return filesOf(aof.manifest).map((file) => aof.pathOf(file));
    return hasLegacyAof ? [legacyAofPath] : [];
  }

  /** Redis leaves its AOF behind when it runs with `appendonly no`. Only the times can tell that this has happened. */
  async hasNewerForeignDump(aofPaths: readonly string[]): Promise<boolean> {
    const { fs, rdbPath } = this;
    const [dump, ...logFiles] = await Promise.all([rdbPath, ...aofPaths].map((path) => fs.status(path)));
    const logMs = Math.max(...logFiles.map((status) => status?.modifiedMs ?? Infinity)) + CLOCK_SLACK_MS;
    if (!dump || dump.modifiedMs <= logMs) return false;
    const aux = await readAuxFields(fs, rdbPath);
    return !aux.has(VERSION_AUX) && Number(aux.get("ctime")) * 1000 > logMs;
  }

  /** Renames an AOF that another program's dump has overtaken. */
  async setAofAside(): Promise<void> {
    await this.setLegacyAofAside();
    if (this.aof.exists) await this.setAside(this.aof.path);
    this.aof.manifest = EMPTY_MANIFEST;
  }

  /** Renames a dump that another program wrote, so that a save does not overwrite it. Tells whether there was one. */
  async setForeignDumpAside(): Promise<boolean> {
    const { fs, rdbPath } = this;
    if (!(await fs.status(rdbPath))) return false;
    const aux = await readAuxFields(fs, rdbPath).catch(() => undefined);
    if (aux?.has(VERSION_AUX)) return false;
    await this.setAside(rdbPath);
    return true;
  }

  async setLegacyAofAside(): Promise<void> {
    if (await this.fs.status(this.legacyAofPath)) await this.setAside(this.legacyAofPath);
  }

  private async setAside(path: string): Promise<void> {
    await this.fs.rename(path, `${path}.replaced-${Date.now()}`);
    await this.fs.syncFolder(this.path);
  }
}
