import type { Engine } from "../../engine/engine.ts";
import {
  type Chunk,
  checkSyntax,
  compilingBytes,
  type LuaFunction,
  LuaSyntaxError,
  type LuaTable,
  load,
} from "../../lua/index.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { readScriptHeader, type ScriptFlags } from "./flags.ts";
import { Runner } from "./runner.ts";
import { sha1Hex } from "./sha1.ts";

export const SHA_LENGTH = 40;
/** How many scripts that only EVAL has sent are kept, as in Redis 7.4. */
const MAX_EVALUATED_SCRIPTS = 500;
/** Beyond this, even scripts from SCRIPT LOAD go, least recently used first. */
const MAX_CACHE_BYTES = 128 * 1024 * 1024;
const SHARE_KEPT_BY_EVICTION = 0.75;
/** Estimates of what V8 keeps for a script, and for its compiled code. */
const ENTRY_BYTES = 220;
const COMPILED_BYTES = 4096;
const COMPILED_BYTES_PER_SOURCE_BYTE = 30;
const RECENT_SLOTS = 256;
const MAX_RECENT_BYTES = 64 * 1024;

export class Script {
  /** Compiled on the first run. */
  main: LuaFunction | undefined = undefined;
  lastUse = 0;

  constructor(
    readonly name: string,
    readonly code: string,
    readonly flags: ScriptFlags | undefined,
  ) {}

  get chunk(): Chunk {
    return { source: this.code, name: "@user_script" };
  }

  get sizeBytes(): number {
    const { length } = this.code;
    return ENTRY_BYTES + length + (this.main ? COMPILED_BYTES + length * COMPILED_BYTES_PER_SOURCE_BYTE : 0);
  }
}

/** Finds the script for an argument that was seen lately, without making a string of it or hashing all of it. */
class RecentScripts {
  private readonly entries = new Array<{ key: Bytes; script: Script } | undefined>(RECENT_SLOTS).fill(undefined);

  get(key: Bytes): Script | undefined {
    const entry = this.entries[this.slotOf(key)];
    return entry?.key.equals(key) ? entry.script : undefined;
  }

  set(key: Bytes, script: Script): void {
    if (key.length <= MAX_RECENT_BYTES) this.entries[this.slotOf(key)] = { key: key.copy(), script };
  }

  clear(): void {
    this.entries.fill(undefined);
  }

  private slotOf(key: Bytes): number {
    const { length } = key;
    return length === 0
      ? 0
      : (length + key.at(length >> 2) * 131 + key.at(length >> 1) * 17 + key.at(length - 1)) % RECENT_SLOTS;
  }
}

export class ScriptCache {
  sizeBytes = 0;
  evictedCount = 0;
  readonly bySha = new Map<string, Script>();
  private readonly evaluated = new Set<Script>();
  private readonly recentShas = new RecentScripts();
  private readonly recentSources = new RecentScripts();
  private useCount = 0;

  constructor(private readonly engine: Engine) {
    engine.hooks.statisticsReset.add(() => {
      this.evictedCount = 0;
    });
  }

  findBySha(sha: Bytes): Script | undefined {
    if (sha.length !== SHA_LENGTH) return undefined;
    let script = this.recentShas.get(sha);
    if (script === undefined) {
      script = this.bySha.get(sha.toString().toLowerCase());
      if (script !== undefined) this.recentShas.set(sha, script);
    }
    return script;
  }

  /** The flags of a source, which need not be cached or even valid. */
  flagsOf(source: Bytes): ScriptFlags | undefined {
    if (source.length === 0 || source.at(0) !== "#".charCodeAt(0)) return undefined;
    try {
      return (this.recentSources.get(source) ?? readScriptHeader(source.toString())).flags;
    } catch (error) {
      if (error instanceof ReplyError) return undefined;
      throw error;
    }
  }

  /** For EVAL. */
  findOrAdd(source: Bytes, globals: LuaTable): Script {
    let script = this.recentSources.get(source);
    if (script === undefined) {
      script = this.add(source.toString(), globals);
      this.recentSources.set(source, script);
    }
    return script;
  }

  /** For SCRIPT LOAD. */
  load(source: string): Script {
    const script = this.add(source, undefined);
    this.evaluated.delete(script);
    return script;
  }

  /** Gives the function to run, and counts that as a use. */
  use(script: Script, globals: LuaTable): LuaFunction {
    script.lastUse = ++this.useCount;
    if (script.main !== undefined) return script.main;
    const sizeBefore = script.sizeBytes;
    const main = load(script.chunk, globals);
    script.main = main;
    this.grow(script.sizeBytes - sizeBefore, script);
    return main;
  }

  /** Takes on the scripts of another engine, as if SCRIPT LOAD had loaded them. */
  copyFrom(other: ScriptCache): void {
    for (const [sha, { name, code, flags }] of other.bySha) {
      const script = new Script(name, code, flags);
      this.bySha.set(sha, script);
      this.grow(script.sizeBytes, script);
    }
  }

  flush(): void {
    for (const collection of [this.bySha, this.evaluated, this.recentShas, this.recentSources]) collection.clear();
    this.sizeBytes = 0;
  }

  /** A script that is about to run comes with its `globals`, and is compiled at once so as to be parsed only once. */
  private add(source: string, globals: LuaTable | undefined): Script {
    const isEvaluated = globals !== undefined;
    const sha = sha1Hex(source);
    const known = this.bySha.get(sha);
    if (known !== undefined) return known;
    const { code, flags } = readScriptHeader(source);
    const script = new Script(sha, code, flags);
    this.engine.service(Runner).checkRoom(compilingBytes(code.length));
    try {
      if (isEvaluated) script.main = load(script.chunk, globals);
      else checkSyntax(script.chunk);
    } catch (error) {
      if (!(error instanceof LuaSyntaxError)) throw error;
      throw new ReplyError(`ERR Error compiling script (new function): ${error.message}`);
    }
    if (isEvaluated && this.evaluated.size >= MAX_EVALUATED_SCRIPTS) {
      this.evict([[...this.evaluated].reduce((oldest, each) => (each.lastUse < oldest.lastUse ? each : oldest))]);
    }
    if (isEvaluated) this.evaluated.add(script);
    script.lastUse = ++this.useCount;
    this.bySha.set(sha, script);
    this.grow(script.sizeBytes, script);
    return script;
  }

  private grow(addedBytes: number, kept: Script): void {
    this.sizeBytes += addedBytes;
    if (this.sizeBytes <= MAX_CACHE_BYTES) return;
    let excessBytes = this.sizeBytes - MAX_CACHE_BYTES * SHARE_KEPT_BY_EVICTION;
    const victims: Script[] = [];
    for (const script of [...this.bySha.values()].sort((a, b) => a.lastUse - b.lastUse)) {
      if (excessBytes <= 0 || script === kept) break;
      excessBytes -= script.sizeBytes;
      victims.push(script);
    }
    this.evict(victims);
  }

  private evict(scripts: Script[]): void {
    for (const script of scripts) {
      this.bySha.delete(script.name);
      this.evaluated.delete(script);
      this.sizeBytes -= script.sizeBytes;
    }
    this.evictedCount += scripts.length;
    this.recentShas.clear();
    this.recentSources.clear();
  }
}
