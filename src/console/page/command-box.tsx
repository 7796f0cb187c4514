import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { mayHoldPassword, splitLines } from "../../client/words.ts";
import type { Scope } from "../protocol.ts";
import { backend } from "./api.ts";
import { messageOf, useLoad } from "./hooks.ts";
import { Button, Form } from "./widgets.tsx";

const ENTRIES_KEPT = 100;
const MAX_INPUT_ROWS = 10;

interface Answer {
  prompt?: string;
  output: string;
  isError: boolean;
}

interface Entry extends Answer {
  /** Absent when it may hold a password. */
  line?: string;
}

/** Closing its connection is all that can be done to a command, and that ends only one that is blocked. */
const afterStopping = (line: string): string =>
  /^\s*(eval|evalsha|fcall)(_ro)?\s/i.test(line)
    ? "Stopped waiting, but the script goes on and may still write. Try SCRIPT KILL or FUNCTION KILL."
    : "Stopped waiting. A command that was blocked has ended; any other may still take effect.";

/** The name of a connection that lasts as long as the caller and the page do. */
function useSession(): string {
  const [session] = useState(() => crypto.getRandomValues(new Uint32Array(4)).join("-"));
  useEffect(() => {
    const end = (): void => void backend.call("end", { session }).catch(() => {});
    addEventListener("pagehide", end);
    return () => {
      removeEventListener("pagehide", end);
      end();
    };
  }, []);
  return session;
}

export function CommandBox({ scope, isShown }: { scope: Scope; isShown: boolean }): JSX.Element {
  const request = { ...scope, session: useSession() };
  const [entries, setEntries] = useState<Entry[]>([]);
  const [text, setText] = useState("");
  const [stepsBack, setStepsBack] = useState(0);
  const [running, setRunning] = useState<{ line: string; controller: AbortController }>();
  // A transaction can end with its connection at any time.
  const { value: prompt = "" } = useLoad(() => backend.call("prompt", request), [entries], isShown ? 1000 : undefined);
  const input = useRef<HTMLTextAreaElement>(null);
  const current = useRef<AbortController | undefined>(undefined);
  useEffect(() => () => current.current?.abort(), []);
  useLayoutEffect(() => {
    if (!isShown) return;
    input.current?.focus();
    input.current?.scrollIntoView();
  }, [isShown, entries]);

  const run = async (line: string, signal: AbortSignal, isConfirmed = false): Promise<Answer> => {
    try {
      const result = await backend.call("run", { ...request, line, isConfirmed }, signal);
      if (!("question" in result)) return result;
      return confirm(result.question) ? run(line, signal, true) : { output: "It was not run.", isError: true };
    } catch (error) {
      return { output: signal.aborted ? afterStopping(line) : messageOf(error), isError: true };
    }
  };
  const submit = async (): Promise<void> => {
    const lines = splitLines(text);
    if (current.current || lines.length === 0) return;
    const controller = new AbortController();
    current.current = controller;
    setText("");
    setStepsBack(0);
    let before = prompt;
    for (let line = lines.shift(); line !== undefined; line = lines.shift()) {
      setRunning({ line, controller });
      const answer = await run(line, controller.signal);
      const entry = { ...answer, prompt: before, line: mayHoldPassword(line) ? undefined : line };
      setEntries((all) => [...all, entry].slice(-ENTRIES_KEPT));
      before = answer.prompt ?? before;
      // The lines after a failed one may rely on it, as on a SELECT or a MULTI. They go back into the box.
      if (answer.isError) break;
    }
    if (lines.length > 0) setText((typed) => [...lines, typed].join("\n").trimEnd());
    current.current = undefined;
    setRunning(undefined);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const recalled = ["", ...entries.flatMap((entry) => entry.line ?? []).reverse()];
    const step = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    if (event.key === "Escape") running?.controller.abort();
    else if (event.key === "Enter" && !event.shiftKey && !event.isComposing) submit();
    else if (step !== undefined && (!text.includes("\n") || text === recalled[stepsBack])) {
      const steps = Math.max(0, Math.min(recalled.length - 1, stepsBack + step));
      setStepsBack(steps);
      setText(recalled[steps]);
    } else return;
    event.preventDefault();
  };

  const shown = running && { prompt, line: mayHoldPassword(running.line) ? undefined : running.line };
  return (
    <section class="card terminal" aria-label="Command box" data-running={running !== undefined}>
      <p class="muted">
        Type a command, such as INFO server, or paste several lines. Up and Down recall earlier ones; Escape stops
        waiting.
      </p>
      <div role="log">
        {[...entries, ...(shown ? [{ ...shown, output: "…", isError: false }] : [])].map((entry, i) => (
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
        <textarea
          ref={input}
          aria-label="Command"
          rows={Math.min(MAX_INPUT_ROWS, text.split("\n").length)}
          spellcheck={false}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={onKeyDown}
        />
        {running ? (
          <Button key="stop" onClick={() => running.controller.abort()}>
            Stop
          </Button>
        ) : (
          <button key="run" type="submit" class="primary">
            Run
          </button>
        )}
      </Form>
    </section>
  );
}
