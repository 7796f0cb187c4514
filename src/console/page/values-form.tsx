import type { ComponentChildren, JSX } from "preact";
import { useId, useState } from "preact/hooks";
import { type Bytes, formatSize, printable } from "../../client/text.ts";
import { startOf } from "./display.ts";
import { bytesOfDraft, type Draft, draftOf, type Mode, switchMode } from "./draft.ts";
import { Editor } from "./editor.tsx";
import { useAction } from "./hooks.ts";
import { useUnsaved } from "./unsaved.ts";
import { Form, Outcome, Segments } from "./widgets.tsx";

export const MAX_EDITABLE_BYTES = 1024 * 1024;
const EXCERPT_BYTES = 16 * 1024;
const MODES: Mode[] = ["Text", "JSON", "Escaped"];
const LONG_FIELDS = ["Value", "Member", "Attributes"];
const EMPTY = draftOf("");

const focusOnMount = (element: HTMLElement | null): void => element?.focus();

function ValueField(props: {
  label: string;
  draft: Draft;
  rows: number;
  isLocked: boolean;
  takesFocus?: boolean;
  onChange(draft: Draft): void;
}): JSX.Element {
  const { label, draft, rows, onChange } = props;
  const switching = useAction();
  const id = useId();
  const onText = (text: string): void => {
    switching.forget?.();
    onChange({ ...draft, text });
  };
  const submitOnEnter = (event: KeyboardEvent): void => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    (event.currentTarget as HTMLTextAreaElement).form?.requestSubmit();
  };
  return (
    <div class="field">
      <div class="row">
        <label for={id}>{label}</label>
        <Segments
          choices={MODES.filter((mode) => rows > 1 || mode !== "JSON" || draft.mode === mode)}
          value={draft.mode}
          onPick={(mode) => mode !== draft.mode && switching.run(async () => onChange(switchMode(draft, mode)))}
        />
      </div>
      {rows > 1 ? (
        <Editor {...props} mode={draft.mode} text={draft.text} onText={onText} />
      ) : (
        // An <input> would drop the line ends in a name.
        <textarea
          id={id}
          ref={props.takesFocus ? focusOnMount : undefined}
          rows={1}
          spellcheck={false}
          readOnly={props.isLocked}
          value={draft.text}
          onInput={(event) => onText(event.currentTarget.value)}
          onKeyDown={submitOnEnter}
        />
      )}
      <Outcome error={switching.error} />
    </div>
  );
}

interface Props {
  labels: string[];
  initial?: Bytes[];
  rows: number;
  takesFocus?: boolean;
  /** Whether it may close without a question. */
  isDisposable?: boolean;
  /** `shown` is what the server last had: `initial`, or what was saved since. */
  save(values: Bytes[], shown: Bytes[]): Promise<unknown>;
  /** More buttons, beside Save. */
  children?: ComponentChildren;
}

/** It takes no typing while a save is pending, so "Saved." always speaks of the text on the screen. */
export function ValuesForm({
  labels,
  initial = [],
  rows,
  takesFocus,
  isDisposable,
  save,
  children,
}: Props): JSX.Element {
  const [shown, setShown] = useState(initial);
  // Kept by label, so that what was typed stays when the labels change.
  const [typed, setTyped] = useState(() => new Map(labels.map((label, i) => [label, draftOf(initial[i] ?? "")])));
  const drafts = labels.map((label) => typed.get(label) ?? EMPTY);
  const isEdited = drafts.some(
    ({ text, original, originalText }, i) => text !== originalText || original !== (shown[i] ?? ""),
  );
  const saving = useAction();
  useUnsaved(isEdited && !isDisposable);
  const submit = async (): Promise<void> => {
    const values = drafts.map(bytesOfDraft);
    await save(values, shown);
    setShown(values);
    setTyped(
      new Map(drafts.map((draft, i) => [labels[i], { ...draft, original: values[i], originalText: draft.text }])),
    );
  };
  const change = (label: string, draft: Draft): void => {
    saving.forget?.();
    setTyped((all) => new Map(all).set(label, draft));
  };
  return (
    <Form class="stack" onSubmit={() => saving.run(submit, "Saved.")}>
      {labels.map((label, i) => (
        <ValueField
          key={label}
          label={label}
          draft={drafts[i]}
          rows={LONG_FIELDS.includes(label) ? rows : 1}
          isLocked={saving.isPending === true}
          takesFocus={takesFocus && i === 0}
          onChange={(draft) => saving.isPending || change(label, draft)}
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

export function Excerpt({ bytes }: { bytes: Bytes }): JSX.Element {
  return (
    <>
      <p class="muted">
        Values over {formatSize(MAX_EDITABLE_BYTES)} cannot be edited here. This is the first{" "}
        {formatSize(EXCERPT_BYTES)}.
      </p>
      <pre>{printable(startOf(bytes, EXCERPT_BYTES), "\n\t")}</pre>
    </>
  );
}
