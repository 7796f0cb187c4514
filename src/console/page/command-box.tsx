import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { mayHoldPassword } from "../../client/words.ts";
import { call } from "./api.ts";
import { Form } from "./widgets.tsx";

const ENTRIES_KEPT = 100;

interface Entry {
  prompt: string;
  /** Absent when it may hold a password. */
  line?: string;
  output: string;
  isError: boolean;
}

export function CommandBox({ db, address, isShown }: { db: number; address: string; isShown: boolean }): JSX.Element {
  const session = useMemo(() => crypto.randomUUID(), []);
  const [prompt, setPrompt] = useState(`${address}${db === 0 ? "" : `[${db}]`}> `);
  const [entries, setEntries] = useState<Entry[]>([]);
  const [line, setLine] = useState("");
  const [stepsBack, setStepsBack] = useState(0);
  const [running, setRunning] = useState<AbortController>();
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    if (!isShown) return;
    input.current?.focus();
    input.current?.scrollIntoView();
  }, [isShown, entries]);

  const run = async (signal: AbortSignal, isConfirmed = false): Promise<{ output: string; isError: boolean }> => {
    const result = await call("run", { session, db, line, isConfirmed }, signal);
    if ("question" in result)
      return confirm(result.question) ? run(signal, true) : { output: "Nothing was deleted.", isError: false };
    setPrompt(result.prompt);
    return result;
  };
  const submit = async (): Promise<void> => {
    if (running || line.trim() === "") return;
    const controller = new AbortController();
    setRunning(controller);
    setLine("");
    setStepsBack(0);
    const result = await run(controller.signal).catch((error: Error) => ({ output: error.message, isError: true }));
    setEntries(
      [...entries, { ...result, prompt, line: mayHoldPassword(line) ? undefined : line }].slice(-ENTRIES_KEPT),
    );
    setRunning(undefined);
  };
  const recall = (event: KeyboardEvent): void => {
    const step = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    if (event.key === "Escape") running?.abort();
    if (step === undefined) return;
    event.preventDefault();
    const lines = ["", ...entries.flatMap((entry) => entry.line ?? []).reverse()];
    const steps = Math.max(0, Math.min(lines.length - 1, stepsBack + step));
    setStepsBack(steps);
    setLine(lines[steps] ?? "");
  };

  return (
    <section class="card terminal" aria-label="Command box" hidden={!isShown}>
      <p class="muted">
        Type a command, such as INFO server. Up and Down recall earlier ones; Escape stops one that blocks.
      </p>
      <div role="log">
        {entries.map((entry, i) => (
          <pre key={i}>
            <span class="muted">{entry.prompt}</span>
            <strong>{entry.line ?? "(hidden: it may hold a password)"}</strong>
            {"\n"}
            <span class={entry.isError ? "error" : undefined}>{entry.output}</span>
          </pre>
        ))}
      </div>
      <Form class="row tight" onSubmit={submit}>
        <code class="muted">{prompt}</code>
        <input
          ref={input}
          aria-label="Command"
          autocomplete="off"
          spellcheck={false}
          value={line}
          onInput={(event) => setLine(event.currentTarget.value)}
          onKeyDown={recall}
        />
        {running ? (
          <button key="stop" type="button" onClick={() => running.abort()}>
            Stop
          </button>
        ) : (
          <button key="run" type="submit" class="primary">
            Run
          </button>
        )}
      </Form>
    </section>
  );
}
