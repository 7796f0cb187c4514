import type { ComponentChildren, JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { type Bytes, formatSize, printable } from "../../client/text.ts";
import { asBytes, send, sendIfUnchanged } from "./api.ts";
import type { Collection, KeyRef } from "./collections.ts";
import { preview } from "./display.ts";
import { bytesOfDraft, draftOf } from "./draft.ts";
import { useAction, useLoad } from "./hooks.ts";
import { DangerButton, Form, Outcome, Table, ValueField } from "./widgets.tsx";

const MAX_EDITABLE_BYTES = 1024 * 1024;
const EXCERPT_BYTES = 16 * 1024;

interface FormProps {
  labels: string[];
  initial?: Bytes[];
  rows: number;
  takesFocus?: boolean;
  save(values: Bytes[]): Promise<unknown>;
  /** More buttons, beside Save. */
  children?: ComponentChildren;
}

export function ValuesForm({ labels, initial, rows, takesFocus, save, children }: FormProps): JSX.Element {
  // Kept by label, so that what was typed stays when the labels change.
  const [typed, setTyped] = useState(() => new Map(labels.map((label, i) => [label, draftOf(initial?.[i] ?? "")])));
  const drafts = labels.map((label) => typed.get(label) ?? draftOf(""));
  const saving = useAction();
  const submit = (): void => saving.run(() => save(drafts.map(bytesOfDraft)), "Saved.");
  return (
    <Form class="stack" onSubmit={submit}>
      {drafts.map((draft, i) => (
        <ValueField
          key={labels[i]}
          label={labels[i] ?? ""}
          draft={draft}
          rows={labels[i] === "Value" || labels[i] === "Member" ? rows : 1}
          takesFocus={takesFocus && i === 0}
          onChange={(changed) => setTyped((all) => new Map(all).set(labels[i] ?? "", changed))}
        />
      ))}
      <div class="row">
        <button type="submit" class="primary">
          Save
        </button>
        {children}
        <Outcome {...saving} />
      </div>
    </Form>
  );
}

function Excerpt({ bytes }: { bytes: Bytes }): JSX.Element {
  return (
    <>
      <p class="muted">
        Values over {formatSize(MAX_EDITABLE_BYTES)} cannot be edited here. This is the first{" "}
        {formatSize(EXCERPT_BYTES)}.
      </p>
      <pre>{printable(bytes.slice(0, EXCERPT_BYTES), "\n\t")}</pre>
    </>
  );
}

interface EditorProps {
  target: KeyRef;
  onChange(): void;
}

export function StringEditor({ target: { db, key }, onChange }: EditorProps): JSX.Element {
  const read = async (): Promise<Bytes> =>
    asBytes((await send(db, ["GETRANGE", key, "0", String(MAX_EDITABLE_BYTES)]))[0]);
  const { value, error } = useLoad(read, []);
  const saved = useRef<Bytes | undefined>(undefined);
  if (value === undefined) return <Outcome error={error} />;
  if (value.length > MAX_EDITABLE_BYTES) return <Excerpt bytes={value} />;
  const save = async ([bytes = ""]: Bytes[]): Promise<void> => {
    await sendIfUnchanged(db, ["GET", key], saved.current ?? value, [["SET", key, bytes, "KEEPTTL"]]);
    saved.current = bytes;
    onChange();
  };
  return <ValuesForm labels={["Value"]} initial={[value]} rows={18} save={save} />;
}

export function CollectionEditor({
  target,
  onChange,
  collection,
}: EditorProps & { collection: Collection }): JSX.Element {
  const { noun, columns, inputs, replace } = collection;
  /** Where each page after the first starts, up to the one shown. */
  const [starts, setStarts] = useState<string[]>([]);
  const [opened, setOpened] = useState<{ row?: Bytes[]; id: number }>();
  const page = useLoad(() => collection.read(target, starts.at(-1)), [starts]);
  const removing = useAction();
  const open = (row?: Bytes[]): void => setOpened({ row, id: (opened?.id ?? 0) + 1 });
  const changed = (): void => {
    setOpened(undefined);
    page.reload();
    onChange();
  };
  const row = opened?.row;
  const save = (values: Bytes[]): Promise<void> =>
    (row && replace ? replace(target, row, values) : send(target.db, collection.add(target.key, values))).then(changed);
  const cellsOf = (each: Bytes[]): ComponentChildren[] => [
    ...each.map((cell, i) => <code key={i}>{preview(cell)}</code>),
    <span key="actions" class="actions">
      <button type="button" onClick={() => open(each)}>
        {replace ? "Edit" : "View"}
      </button>
      <DangerButton
        question={`Remove this ${noun}?`}
        onConfirm={() => removing.run(() => collection.remove(target, each).then(changed))}
      >
        Remove
      </DangerButton>
    </span>,
  ];
  const next = page.value?.next;
  const oversized = row?.find((cell) => cell.length > MAX_EDITABLE_BYTES);
  const close = (
    <button type="button" onClick={() => setOpened(undefined)}>
      Close
    </button>
  );
  const isReadOnly = row && (!replace || oversized);
  return (
    <>
      <div class="row">
        <button type="button" onClick={() => open()}>
          Add {noun}
        </button>
        <span class="spacer" />
        {(next || starts.length > 0) && (
          <>
            <span class="muted">Page {starts.length + 1}</span>
            <button type="button" disabled={starts.length === 0} onClick={() => setStarts(starts.slice(0, -1))}>
              Previous
            </button>
            <button
              type="button"
              disabled={!next}
              onClick={() => next && next !== starts.at(-1) && setStarts([...starts, next])}
            >
              Next
            </button>
          </>
        )}
      </div>
      {opened && (
        <div class="inset stack" key={opened.id}>
          {isReadOnly ? (
            <>
              {oversized ? <Excerpt bytes={oversized} /> : <pre>{printable(row.join("\n"), "\n")}</pre>}
              <div class="row">{close}</div>
            </>
          ) : (
            <ValuesForm labels={inputs} initial={row?.slice(-inputs.length)} rows={6} takesFocus save={save}>
              {close}
            </ValuesForm>
          )}
        </div>
      )}
      <Outcome error={page.error ?? removing.error} />
      {page.value && (
        <Table
          label="Contents"
          columns={[...columns, ""]}
          rows={page.value.rows.map(cellsOf)}
          empty="Nothing on this page."
        />
      )}
    </>
  );
}
