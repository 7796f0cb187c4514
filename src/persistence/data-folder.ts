import { dirname, join } from "node:path";
import type { Engine } from "../engine/engine.ts";
import { type FileSystem, FolderInUseError, type OpenFile } from "../engine/file-system.ts";
import { AofDirectory } from "./aof/directory.ts";
import type { KnownRdbs, Manifest } from "./aof/manifest.ts";
import { replaceFile, setAside, temporaryPathOf } from "./disk/files.ts";
import { fingerprintOf, followsRdb, isByMerzdb } from "./provenance.ts";
import { appendDirname, appendFilename, appendOnly, backupDirname, dbFilename, dir } from "./settings.ts";

/**
 * The folder with a server's RDB file and AOF. Two rules hold:
 *
 * - A start serves what Redis would with the same settings, or something newer from an AOF that merzdb wrote. For that,
 *   the AOF's manifest names the RDB file that it is newer than, with a fingerprint.
 * - A file that the server neither wrote nor loaded is never overwritten or removed. It is set aside.
 *
 * Servers whose `dbfilename` differs share the folder.
 */
export class DataFolder {
  readonly path: string;
  readonly fs: FileSystem;
  aof: AofDirectory;
  private readonly knownRdbs: KnownRdbs = new Map();
  /** By what they guard. */
  private readonly locks = new Map<string, { name: string; unlock(): Promise<void> }>();
  /** Whether Redis would load the AOF too. */
  private readonly isAofRequested: boolean;

  constructor(private readonly engine: Engine) {
    const { config, host } = engine;
    this.path = config.get(dir);
    this.fs = host.fileSystem;
    this.aof = this.aofNamed(config.get(appendFilename));
    this.isAofRequested = config.isGiven(appendOnly) && config.get(appendOnly);
  }

  get rdbPath(): string {
    return join(this.path, this.rdbName);
  }

  /** The AOF of Redis 6 and earlier, which is a single file. */
  get singleAofPath(): string {
    return join(this.path, this.aof.name);
  }

  get isClaimed(): boolean {
    return this.locks.size > 0;
  }

  private get rdbName(): string {
    return this.engine.config.get(dbFilename);
  }

  /** Comes before any change to the folder. A server that keeps nothing never claims it. */
  async claim(): Promise<void> {
    if (await this.lock("rdb", this.rdbName)) await this.fs.remove(temporaryPathOf(this.rdbPath));
  }

  /** Keeps other servers from the file of this name, in place of any that had this `role`. Tells whether that is new. */
  async lock(role: string, name: string): Promise<boolean> {
    const { fs, path, locks } = this;
    const former = locks.get(role);
    if (former?.name === name) return false;
    const isNew = !(await fs.status(path));
    if (isNew) {
      await fs.makeFolder(path);
      await fs.syncFolder(dirname(path));
    }
    locks.set(role, { name, unlock: await fs.lock(path, name) });
    await former?.unlock();
    const { config } = this.engine;
    if (role !== "aof")
      await fs.hideFromGit?.(path, [name, config.get(appendDirname), config.get(backupDirname)], isNew);
    return true;
  }

  async release(): Promise<void> {
    for (const { unlock } of [...this.locks.values()].reverse()) await unlock();
    this.locks.clear();
  }

  /** Finds which AOF is this server's, and tells whether it exists. */
  async hasAof(): Promise<boolean> {
    const { aof, fs } = this;
    if (aof.isInUse) return true;
    if ((await this.ownAof.hasManifest()) || (await this.isAnothers(aof))) this.useOwnAof();
    return (await this.aof.hasManifest()) || (await fs.status(this.singleAofPath)) !== undefined;
  }

  /** Comes before the AOF is loaded or changed. */
  async claimAof(): Promise<void> {
    const lock = (): Promise<boolean> => this.lock("aof", join(this.engine.config.get(appendDirname), this.aof.name));
    await this.claim();
    if (this.aof.isInUse) return;
    await this.hasAof();
    await lock().catch((error) => {
      if (!(error instanceof FolderInUseError) || this.isAofRequested) throw error;
      this.useOwnAof();
      return lock();
    });
  }

  /** Whether a start that has found an AOF loads that, and not the RDB file. */
  async prefersAof(): Promise<boolean> {
    const { fs, aof, rdbPath } = this;
    const fingerprint = await fingerprintOf(fs, rdbPath);
    if (fingerprint === undefined || this.isAofRequested) return true;
    if (!(await aof.hasManifest())) return false;
    const { manifest, rdbs } = await aof.readManifest();
    if (rdbs.size === 0) return followsRdb(aof, manifest, rdbPath);
    return rdbs.get(this.rdbName)?.fingerprints.includes(fingerprint) ?? false;
  }

  /** The RDB file has been loaded. */
  async adoptRdb(): Promise<void> {
    const fingerprint = await fingerprintOf(this.fs, this.rdbPath);
    this.knownRdbs.set(this.rdbName, { fingerprints: fingerprint ? [fingerprint] : [], isKept: false });
  }

  /** These files of the AOF have been loaded. Tells whether the RDB file beside them is a stranger. */
  async adoptAof(manifest: Manifest): Promise<boolean> {
    const { aof, rdbName } = this;
    aof.manifest = manifest;
    const known = aof.isInUse ? (await aof.readManifest()).rdbs.get(rdbName) : undefined;
    if (known && !this.knownRdbs.has(rdbName)) this.knownRdbs.set(rdbName, known);
    return this.noteRdb();
  }

  /** Readies the folder for a rewrite. */
  async prepareAof(): Promise<AofDirectory> {
    await this.claimAof();
    if (!this.aof.isInUse) {
      if (await this.aof.hasManifest()) this.reportKept(this.aof.manifestPath, await this.aof.setAside());
      await this.noteRdb();
    }
    await this.aof.prepare();
    return this.aof;
  }

  /** Has the AOF follow a change of `dbfilename`, so that a start under the new name finds it. */
  async followRdbName(): Promise<void> {
    if (!this.aof.isInUse) return;
    await this.claim();
    await this.noteRdb();
    await this.aof.updateManifest();
  }

  /**
   * Replaces the RDB file with what `write` gives. That tells whether the AOF has all of it: if not, the AOF is older
   * and goes, so that turning the AOF on or off never brings back older data.
   */
  async saveRdb(write: (file: OpenFile) => Promise<boolean>): Promise<void> {
    await this.claim();
    const { fs, rdbPath, rdbName } = this;
    let isInAof = false;
    let fingerprint = "";
    const know = (fingerprints: string[]): Promise<void> | undefined => {
      this.knownRdbs.set(rdbName, { fingerprints, isKept: false });
      return isInAof ? this.aof.updateManifest() : undefined;
    };
    const fill = async (file: OpenFile): Promise<void> => {
      isInAof = await write(file);
    };
    await replaceFile(fs, rdbPath, fill, async (temporaryPath) => {
      fingerprint = (await fingerprintOf(fs, temporaryPath)) as string;
      const former = await this.keepUnknownRdb(rdbName);
      await know(former === undefined ? [fingerprint] : [former, fingerprint]);
    });
    await know([fingerprint]);
    if (!isInAof) await this.dropAof();
  }

  /** Removes an AOF that the RDB file has overtaken, or sets it aside if it was not loaded. */
  async dropAof(): Promise<void> {
    if (!(await this.hasAof())) return;
    await this.claimAof();
    const { aof } = this;
    await this.setSingleAofAside();
    if (aof.isInUse) await aof.remove();
    else if (await aof.hasManifest()) this.reportKept(aof.manifestPath, await aof.setAside());
  }

  async setSingleAofAside(): Promise<void> {
    const { fs, singleAofPath } = this;
    if (!(await fs.status(singleAofPath))) return;
    this.engine.host.log("notice", `${singleAofPath} is kept as ${await setAside(fs, singleAofPath)}`);
  }

  /** Sets the RDB file aside unless a save may overwrite it. Gives the fingerprint of one that stays. */
  private async keepUnknownRdb(name: string): Promise<string | undefined> {
    const path = join(this.path, name);
    const fingerprint = await fingerprintOf(this.fs, path);
    const known = this.knownRdbs.get(name);
    if (fingerprint === undefined || (known?.fingerprints.includes(fingerprint) && !known.isKept)) return fingerprint;
    this.reportKept(path, await setAside(this.fs, path));
    return undefined;
  }

  /** Takes the data in memory to be newer than the RDB file that is there now. Tells whether that file is a stranger. */
  private async noteRdb(): Promise<boolean> {
    const { rdbName } = this;
    const fingerprint = await fingerprintOf(this.fs, this.rdbPath);
    const known = this.knownRdbs.get(rdbName);
    const isStranger = fingerprint !== undefined && !known?.fingerprints.includes(fingerprint);
    const isKept = fingerprint !== undefined && (isStranger || known?.isKept === true);
    this.knownRdbs.set(rdbName, { fingerprints: fingerprint ? [fingerprint] : [], isKept });
    return isStranger;
  }

  /** Whether the AOF belongs to a server with another `dbfilename`. */
  private async isAnothers(aof: AofDirectory): Promise<boolean> {
    if (this.isAofRequested || !(await aof.hasManifest())) return false;
    const { manifest, rdbs } = await aof.readManifest();
    if (rdbs.size > 0) return !rdbs.has(this.rdbName);
    return this.rdbName !== dbFilename.default && !(await isByMerzdb(aof, manifest));
  }

  /** The AOF of a server that finds the usual name taken. */
  private get ownAof(): AofDirectory {
    return this.aofNamed(`${this.rdbName}.aof`);
  }

  private useOwnAof(): void {
    const { config, host } = this.engine;
    const { ownAof } = this;
    if (ownAof.name === this.aof.name) return;
    host.log("notice", `The AOF for ${this.rdbName} is named ${ownAof.name}, as ${this.aof.name} is another server's`);
    this.aof = ownAof;
    config.set(appendFilename, ownAof.name);
  }

  private aofNamed(name: string): AofDirectory {
    const { config, host } = this.engine;
    const path = join(this.path, config.get(appendDirname));
    return new AofDirectory(this.fs, path, name, (message) => host.log("warning", message), this.knownRdbs);
  }

  private reportKept(path: string, keptPath: string): void {
    this.engine.host.log("warning", `${path} is not what the server holds, so it is set aside as ${keptPath}`);
  }
}
