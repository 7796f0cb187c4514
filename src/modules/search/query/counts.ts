import type { Call } from "../../../engine/call.ts";
import type { Handler } from "../../../engine/command.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import { NO_MEMORY, TIMED_OUT } from "../iterators/iterator.ts";

/** How an engine's queries have fared, for INFO. */
export class QueryCounts {
  queries = 0;
  /** Reads of cursors too. */
  commands = 0;
  elapsedMs = 0;
  readonly errors = { syntax: 0, arguments: 0, timeout: 0, oom: 0 };
  readonly warnings = { timeout: 0, oom: 0, max_prefix_expansions: 0 };

  noteError(error: unknown): void {
    if (error === TIMED_OUT) this.errors.timeout++;
    else if (error === NO_MEMORY) this.errors.oom++;
    else if (error instanceof ReplyError && !/no such index|^(NOPERM|CLUSTERDOWN|Cursor)/i.test(error.message)) {
      this.errors[/ at offset \d/.test(error.message) ? "syntax" : "arguments"]++;
    }
  }
}

export function counted(run: Handler, isQuery = true): Handler {
  return (call: Call) => {
    const counts = call.engine.service(QueryCounts);
    const { host } = call.engine;
    const startMs = host.elapsedMs();
    const succeed = (): void => {
      counts.elapsedMs += host.elapsedMs() - startMs;
      counts.commands++;
      if (isQuery) counts.queries++;
    };
    const fail = (error: unknown): never => {
      counts.noteError(error);
      throw error;
    };
    try {
      const result = run(call);
      if (result instanceof Promise) return result.then(succeed, fail);
      succeed();
      return result;
    } catch (error) {
      return fail(error);
    }
  };
}
