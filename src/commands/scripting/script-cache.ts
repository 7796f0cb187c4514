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
import { sha1Hex } from "./strings.ts";

export const SHA_LENGTH = 40;
/** How many scripts that only EVAL has sent are kept, as in Redis 7.4. */
const MAX_EVALUATED_SCRIPTS = 500;
/** Beyond this, the scripts of EVAL and all compiled code go, least recently used first. */
const MAX_DISPOSABLE_BYTES = 128 * 1024 * 1024;
const SHARE_KEPT_BY_EVICTION = 0.75;
/** What SCRIPT LOAD has loaded stays until SCRIPT FLUSH, so it may not fill the heap. */
const LOADED_SHARE_OF_HEAP = 0.25;
const CACHE_IS_FULL = new ReplyError("OOM The script cache is full. Use SCRIPT FLUSH, or raise --max-old-space-size.");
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
    readonly source: string,
    /** The source without its shebang. */
    readonly code: string,
    readonly flags: ScriptFlags | undefined,
  ) {}

  get chunk(): Chunk {
    return { source: this.code, name: "@user_script" };
  }

  get sizeBytes(): number {
    return this.sourceBytes + (this.main ? COMPILED_BYTES + this.code.length * COMPILED_BYTES_PER_SOURCE_BYTE : 0);
  }

  get sourceBytes(): number {
    return ENTRY_BYTES + this.source.length;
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
  /** The part of `sizeBytes` that is never evicted. */
  private loadedBytes = 0;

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
    if (this.evaluated.delete(script)) this.loadedBytes += script.sourceBytes;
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

  /** Takes on the scripts of another engine. */
  copyFrom(other: ScriptCache): void {
    for (const model of other.bySha.values()) {
      this.insert(new Script(model.name, model.source, model.code, model.flags), other.evaluated.has(model));
    }
  }

  flush(): void {
    for (const collection of [this.bySha, this.evaluated, this.recentShas, this.recentSources]) collection.clear();
    this.sizeBytes = this.loadedBytes = 0;
  }

  /** A script that is about to run comes with its `globals`, and is compiled at once so as to be parsed only once. */
  private add(source: string, globals: LuaTable | undefined): Script {
    const isEvaluated = globals !== undefined;
    const sha = sha1Hex(source);
    const known = this.bySha.get(sha);
    if (known !== undefined) return known;
    const { code, flags } = readScriptHeader(source);
    const script = new Script(sha, source, code, flags);
    if (
      !isEvaluated &&
      this.loadedBytes + script.sourceBytes > this.engine.host.measureHeap().limitBytes * LOADED_SHARE_OF_HEAP
    ) {
      throw CACHE_IS_FULL;
    }
    this.engine.service(Runner).checkRoom(compilingBytes(code.length));
    try {
      if (isEvaluated) script.main = load(script.chunk, globals);
      else checkSyntax(script.chunk);
    } catch (error) {
      if (!(error instanceof LuaSyntaxError)) throw error;
      throw new ReplyError(`ERR Error compiling script (new function): ${error.message}`);
    }
    if (isEvaluated && this.evaluated.size >= MAX_EVALUATED_SCRIPTS) {
      this.evict([...this.evaluated].reduce((oldest, each) => (each.lastUse < oldest.lastUse ? each : oldest)));
    }
    this.insert(script, isEvaluated);
    return script;
  }

  private insert(script: Script, isEvaluated: boolean): void {
    if (isEvaluated) this.evaluated.add(script);
    else this.loadedBytes += script.sourceBytes;
    script.lastUse = ++this.useCount;
    this.bySha.set(script.name, script);
    this.grow(script.sizeBytes, script);
  }

  private grow(addedBytes: number, kept: Script): void {
    this.sizeBytes += addedBytes;
    if (this.sizeBytes - this.loadedBytes <= MAX_DISPOSABLE_BYTES) return;
    const disposable = [...this.bySha.values()].filter((script) => script.main || this.evaluated.has(script));
    for (const script of disposable.sort((a, b) => a.lastUse - b.lastUse)) {
      if (this.sizeBytes - this.loadedBytes <= MAX_DISPOSABLE_BYTES * SHARE_KEPT_BY_EVICTION || script === kept) break;
      this.evict(script);
    }
  }

  /** A script from SCRIPT LOAD loses only its compiled code. */
  private evict(script: Script): void {
    this.sizeBytes -= script.sizeBytes;
    if (this.evaluated.delete(script)) {
      this.bySha.delete(script.name);
      this.evictedCount++;
      this.recentShas.clear();
      this.recentSources.clear();
    } else {
      script.main = undefined;
      this.sizeBytes += script.sizeBytes;
    }
  }
}
