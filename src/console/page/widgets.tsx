import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { type Bytes, toBytes, toText } from "../../client/text.ts";
import { keyLabel } from "./display.ts";
import type { Action } from "./hooks.ts";

export function Outcome(props: Partial<Action>): JSX.Element | null {
  if (props.error)
    return (
      <p class="error" role="alert">
        {props.error}
        {props.forget && (
          <Button class="link" aria-label="Dismiss" onClick={props.forget}>
            ×
          </Button>
        )}
      </p>
    );
  return props.done || props.isPending ? (
    <p class={props.isPending ? "pending" : "done"} role="status">
      {props.done ?? "Pending: the server has not answered yet."}
    </p>
  ) : null;
}

/** What people call the types whose own names are nine letters of a module's choosing. */
const TYPE_NAMES = new Map(
  Object.entries({
    "ReJSON-RL": "json",
    "TSDB-TYPE": "series",
    vectorset: "vectors",
    "MBbloom--": "bloom",
    MBbloomCF: "cuckoo",
    "CMSk-TYPE": "count-min",
    "TopK-TYPE": "top-k",
    "TDIS-TYPE": "t-digest",
  }),
);

export const typeName = (type: string): string => TYPE_NAMES.get(type) ?? type;

export function TypeBadge({ type }: { type: string }): JSX.Element {
  return (
    <span class="badge" data-type={typeName(type)}>
      {typeName(type)}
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

export function Button(props: Omit<JSX.IntrinsicElements["button"], "type">): JSX.Element {
  return <button type="button" {...props} />;
}

/** A button that asks before it acts. */
export function DangerButton(props: { question: string; onConfirm(): void; children: ComponentChildren }): JSX.Element {
  return (
    <Button class="danger" onClick={() => confirm(props.question) && props.onConfirm()}>
      {props.children}
    </Button>
  );
}

/** The name of a key, or of anything else that opens. */
export function NameLink({ name, onOpen }: { name: Bytes; onOpen(name: Bytes): void }): JSX.Element {
  return (
    <Button class="link" onClick={() => onOpen(name)}>
      {keyLabel(name)}
    </Button>
  );
}

export function TextInput(
  props: { label: string; value: string; onText(text: string): void } & JSX.IntrinsicElements["input"],
): JSX.Element {
  const { label, onText, ...rest } = props;
  return (
    <input
      aria-label={label}
      autocomplete="off"
      spellcheck={false}
      onInput={(event) => onText(event.currentTarget.value)}
      {...rest}
    />
  );
}

/** A text that takes effect on Enter. `children` stand after it. */
export function SearchForm(props: {
  id?: string;
  label: string;
  placeholder: string;
  value: Bytes;
  onSearch(text: Bytes): void;
  children?: ComponentChildren;
}): JSX.Element {
  const { value, onSearch, children, ...rest } = props;
  const [text, setText] = useState(toText(value));
  useLayoutEffect(() => setText(toText(value)), [value]);
  return (
    <Form class="row tight search" onSubmit={() => onSearch(toBytes(text))}>
      <TextInput type="search" value={text} onText={setText} {...rest} />
      {children}
    </Form>
  );
}

export function Picker(props: {
  label: string;
  value: string;
  choices: [value: string, text: string][];
  onPick(value: string): void;
}): JSX.Element {
  const pick = ({ currentTarget: select }: { currentTarget: HTMLSelectElement }): void => {
    const picked = select.value;
    // It shows the new choice only once that is accepted.
    select.value = props.value;
    props.onPick(picked);
  };
  return (
    <select aria-label={props.label} value={props.value} onChange={pick}>
      {props.choices.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}

export function Segments<Choice extends string>(props: {
  choices: readonly Choice[];
  value: Choice;
  onPick(choice: NoInfer<Choice>): void;
}): JSX.Element {
  return (
    <span class="segments">
      {props.choices.map((choice) => (
        <Button key={choice} aria-pressed={choice === props.value} onClick={() => props.onPick(choice)}>
          {choice}
        </Button>
      ))}
    </span>
  );
}

export function Pager(props: { index: number; hasNext: boolean; onTurn(step: 1 | -1): void }): JSX.Element | null {
  return props.index === 0 && !props.hasNext ? null : (
    <span class="row tight">
      <span class="muted">Page {props.index + 1}</span>
      <Button disabled={props.index === 0} onClick={() => props.onTurn(-1)}>
        Previous
      </Button>
      <Button disabled={!props.hasNext} onClick={() => props.onTurn(1)}>
        Next
      </Button>
    </span>
  );
}

export function Facts({ facts, class: kind = "" }: { facts: Record<string, string>; class?: string }): JSX.Element {
  return (
    <dl class={`facts ${kind}`}>
      {Object.entries(facts).map(([name, text]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{text}</dd>
        </div>
      ))}
    </dl>
  );
}

/** A share, from 0 to 1, beside the figure that it stands for. */
export function Bar({ share, children }: { share: number; children: ComponentChildren }): JSX.Element {
  return (
    <span class="bar" style={{ "--share": share }}>
      {children}
    </span>
  );
}

/** A row's `id` ties its buttons to what it shows, so that the focus stays with that when other rows come and go. */
export type TableRow = [id: string | number, ...cells: ComponentChildren[]];

export function Table(props: { label: string; columns: string[]; rows: TableRow[]; empty: string }): JSX.Element {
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
          {props.rows.map(([id, ...cells]) => (
            <tr key={id}>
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
