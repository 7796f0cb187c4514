import { SUSPENDED, vm } from "../runtime/machine.ts";
import type { LuaTable } from "../runtime/table.ts";
import type { Environment, LuaFunction, Result } from "../runtime/values.ts";
import { LuaSyntaxError } from "../syntax/lexer.ts";
import { parse } from "../syntax/parser.ts";
import type { FunctionNode } from "../syntax/tree.ts";
import { writeChunk } from "./functions.ts";
import { SUPPORT } from "./support.ts";
import { ChunkWriter } from "./writer.ts";

export const MAX_SOURCE_BYTES = 16 * 1024 * 1024;

const COMPILER_BASE_BYTES = 50_000;
const COMPILER_BYTES_PER_SOURCE_BYTE = 300;
/** Tokens are limited, so whatever is beyond this is mostly strings and comments. */
const MAX_DENSE_SOURCE_BYTES = 512 * 1024;

/** How much of the heap compiling a source may need. */
export function compilingBytes(sourceBytes: number): number {
  return COMPILER_BASE_BYTES + Math.min(sourceBytes, MAX_DENSE_SOURCE_BYTES) * COMPILER_BYTES_PER_SOURCE_BYTE;
}

export interface Chunk {
  readonly source: string;
  /** As in Lua: "@name" or "=name" shows as that name in messages, and any other as [string "..."]. */
  readonly name: string;
  /** Whether `setfenv` must work on the chunk's functions even if the chunk never mentions it. */
  readonly needsEnvironments?: boolean;
  /** Whether its read-only globals may come to `mirror` another table. */
  readonly hasChangingGlobals?: boolean;
}

type Maker = (...upvalues: unknown[]) => LuaFunction;
type Resumer = (point: number, result: Result, state: unknown[]) => Result;

/** Throws a LuaSyntaxError unless `load` would accept the chunk. */
export function checkSyntax({ source, name }: Chunk): FunctionNode {
  if (source.length > MAX_SOURCE_BYTES) throw new LuaSyntaxError(`chunk is longer than ${MAX_SOURCE_BYTES} bytes`);
  return parse(source, name);
}

/** The JavaScript for one form of a chunk, and the values that it refers to. */
export function generate(chunk: Chunk, globals: LuaTable, isResumable: boolean): { code: string; writer: ChunkWriter } {
  const hasEnvironments = chunk.needsEnvironments || chunk.source.includes("setfenv");
  const isFixed = globals.isReadonly && !hasEnvironments && !chunk.hasChangingGlobals;
  const writer = new ChunkWriter(chunk.name, isResumable, hasEnvironments, isFixed ? globals : undefined);
  writeChunk(writer, checkSyntax(chunk));
  const { functions, declarations } = writer;
  const makers = functions.map((code, id) => `var f${id}=${isResumable ? `makers[${id}]` : code};`);
  const exported = isResumable ? functions : functions.map((_, id) => `f${id}`);
  return { code: ['"use strict";', ...declarations, ...makers, `return [${exported}];`].join("\n"), writer };
}

/** Compiles a chunk into its main function. Throws a LuaSyntaxError. */
export function load(chunk: Chunk, globals: LuaTable): LuaFunction {
  const { code, writer } = generate(chunk, globals, false);
  const { sites, hasEnvironments } = writer;
  let resumers: Resumer[] | undefined;

  function save(id: number, state: unknown[]): Result {
    const { point } = vm;
    vm.saved.push({
      kind: "lua",
      site: sites[id][point],
      environment: hasEnvironments ? (state[0] as Environment) : undefined,
      resume(result) {
        if (resumers === undefined) {
          const resumable = generate(chunk, globals, true);
          resumers = link<Resumer>(resumable.code, { K: resumable.writer.pool, globals, save, makers });
        }
        return resumers[id](point, result, state);
      },
    });
    return SUSPENDED;
  }

  const makers = link<Maker>(code, { K: writer.pool, globals, save });
  const instantiate = (): LuaFunction => makers[0]({ value: globals });
  // A script that replaces its own globals must find the usual ones on its next run.
  return hasEnvironments && !chunk.needsEnvironments ? (...values) => instantiate()(...values) : instantiate();
}

function link<T>(code: string, names: object): T[] {
  const scope = { ...SUPPORT, ...names };
  return new Function(...Object.keys(scope), code)(...Object.values(scope));
}
