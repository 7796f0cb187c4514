import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { type Draft, type Mode, switchMode } from "./draft.ts";
import { useAction } from "./hooks.ts";

export function Outcome({ error, done }: { error?: string; done?: string }): JSX.Element | null {
  if (error)
    return (
      <p class="error" role="alert">
        {error}
      </p>
    );
  return done ? (
    <p class="done" role="status">
      {done}
    </p>
  ) : null;
}

export function TypeBadge({ type }: { type: string }): JSX.Element {
  return (
    <span class="badge" data-type={type}>
      {type}
    </span>
  );
}

export function Form(props: { class?: string; onSubmit(): void; children: ComponentChildren }): JSX.Element {
  const submit = (event: Event): void => {
    event.preventDefault();
    props.onSubmit();
  };
  return (
    <form class={props.class} onSubmit={submit}>
      {props.children}
    </form>
  );
}

export function Table(props: {
  label: string;
  columns: string[];
  rows: ComponentChildren[][];
  empty: string;
}): JSX.Element {
  if (props.rows.length === 0) return <p class="empty">{props.empty}</p>;
  return (
    <div class="table">
      <table aria-label={props.label}>
        <thead>
          <tr>
            {props.columns.map((column) => (
              <th key={column} scope="col">
                {column}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {props.rows.map((cells, row) => (
            <tr key={row}>
              {cells.map((cell, i) => (
                <td key={i}>{cell}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** A button that asks before it acts. */
export function DangerButton(props: { question: string; onConfirm(): void; children: ComponentChildren }): JSX.Element {
  return (
    <button type="button" class="danger" onClick={() => confirm(props.question) && props.onConfirm()}>
      {props.children}
    </button>
  );
}

const MODES: Mode[] = ["Text", "JSON", "Escaped"];

const focusOnMount = (element: HTMLElement | null): void => element?.focus();

export function ValueField(props: {
  label: string;
  draft: Draft;
  rows: number;
  onChange(draft: Draft): void;
  takesFocus?: boolean;
}): JSX.Element {
  const { label, draft, rows, onChange } = props;
  const switching = useAction();
  const [id] = useState(() => crypto.randomUUID());
  return (
    <div class="field">
      <div class="row">
        <label for={id}>{label}</label>
        <span class="segments">
          {MODES.filter((mode) => rows > 1 || mode !== "JSON" || draft.mode === mode).map((mode) => (
            <button
              key={mode}
              type="button"
              aria-pressed={mode === draft.mode}
              onClick={() => switching.run(async () => onChange(switchMode(draft, mode)))}
            >
              {mode}
            </button>
          ))}
        </span>
      </div>
      <textarea
        id={id}
        ref={props.takesFocus ? focusOnMount : undefined}
        rows={rows}
        spellcheck={false}
        value={draft.text}
        onInput={(event) => onChange({ ...draft, text: event.currentTarget.value })}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey || rows === 1)) return;
          event.preventDefault();
          event.currentTarget.form?.requestSubmit();
        }}
      />
      <Outcome error={switching.error} />
    </div>
  );
}
