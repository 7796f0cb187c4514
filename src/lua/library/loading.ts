// Compiling chunks at run time, and the environments of functions.
import { compilingBytes, load, MAX_SOURCE_BYTES } from "../compiler/load.ts";
import { charge } from "../runtime/budget.ts";
import { fail, inspectCaller, positionOf, runSteps, type Steps, SUSPENDED, vm } from "../runtime/machine.ts";
import { toText } from "../runtime/numbers.ts";
import { type Environment, firstOf, type LuaFunction, type LuaValue, type Result } from "../runtime/values.ts";
import { LuaSyntaxError } from "../syntax/lexer.ts";
import { checkFunction, checkString, checkTable, failOnArgument, optionalInt32 } from "./arguments.ts";
import { callProtected } from "./errors.ts";
import { TextBuilder } from "./text-builder.ts";

function compile(source: string, name: string): Result {
  charge(compilingBytes(source.length));
  try {
    return load({ source, name, needsEnvironments: true }, vm.execution.globals);
  } catch (error) {
    if (error instanceof LuaSyntaxError) return [undefined, error.message];
    throw error;
  }
}

function* compilePieces(reader: LuaFunction, name: string): Steps {
  const source = new TextBuilder();
  while (source.length <= MAX_SOURCE_BYTES) {
    let outcome = callProtected(reader, [], firstOf, (error) => [undefined, error.value]);
    if (outcome === SUSPENDED) outcome = yield;
    if (Array.isArray(outcome)) return outcome;
    if (outcome === undefined || outcome === "") break;
    const piece = toText(outcome);
    if (piece === undefined) return [undefined, `${positionOf(vm.site)}reader function must return a string`];
    source.add(piece);
  }
  return compile(source.finish(), name);
}

/** `subject` is a function or a level of the stack. */
function withEnvironment(subject: LuaValue, use: (environment: Environment | undefined) => Result): Result {
  if (typeof subject === "function") return use(subject.environment);
  const level = optionalInt32(subject, 1, 1);
  if (level < 0) failOnArgument(1, "level must be non-negative");
  if (level === 0) return use(undefined);
  return inspectCaller(level, (frame) => use((frame ?? failOnArgument(1, "invalid level")).environment));
}

export function loadingFunctions(): Record<string, LuaValue> {
  return {
    loadstring: (source, name) => compile(checkString(source, 1), checkString(name ?? source, 2)),
    load: (reader, name) => runSteps(compilePieces(checkFunction(reader, 1), checkString(name ?? "=(load)", 2))),
    getfenv: (subject) => withEnvironment(subject, (environment) => environment?.value ?? vm.execution.globals),
    setfenv(subject, globals) {
      const table = checkTable(globals, 2);
      return withEnvironment(subject, (environment) => {
        if (environment === undefined) fail("'setfenv' cannot change environment of given object");
        environment.value = table;
        return environment.owner;
      });
    },
  };
}
