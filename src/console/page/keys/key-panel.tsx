import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { type Bytes, formatSize } from "../../../client/text.ts";
import type { KeyEntry } from "../../protocol.ts";
import { ask, asWords, attempt, send } from "../api.ts";
import { counted, formatDuration, keyLabel } from "../display.ts";
import { useAction, useLoad } from "../hooks.ts";
import { hasUnsaved, mayDiscard } from "../unsaved.ts";
import { ValuesForm } from "../values-form.tsx";
import { Button, DangerButton, Form, Outcome, Picker, TextInput, TypeBadge, typeName } from "../widgets.tsx";
import { apply, type KeyRef, refuse } from "./change.ts";
import { KEY_TYPES, keyTypeOf } from "./types.tsx";

/** Neither command counts as a use of the key, so asking each second does not save it from eviction. */
async function stateOf({ db, key }: KeyRef, signal: AbortSignal): Promise<{ type: string; ttlMs?: number }> {
  const [type, ttlMs] = asWords(await send({ db, signal }, ["TYPE", key], ["PTTL", key]));
  return { type, ttlMs: Number(ttlMs) < 0 ? undefined : Number(ttlMs) };
}

async function sizesOf({ db, key }: KeyRef, type: string): Promise<string[]> {
  const [command, noun = ""] = keyTypeOf(type).length ?? [];
  // An ACL may refuse either, which is then left out.
  const [memory, length] = await attempt({ db }, ["MEMORY", "USAGE", key], ...(command ? [[command, key]] : []));
  return [
    ...(typeof length === "string" ? [counted(Number(length), noun)] : []),
    ...(typeof memory === "string" ? [`${formatSize(Number(memory))} in memory`] : []),
  ];
}

function explainSlots(error: Error): never {
  if (error.message.startsWith("CROSSSLOT")) refuse("In a cluster, the new name needs the same {hash tag} as the old");
  throw error;
}

function TtlForm({ target, hasTtl, onChange }: { target: KeyRef; hasTtl: boolean; onChange(): void }): JSX.Element {
  const { db, key } = target;
  const [typed, setTyped] = useState("");
  const action = useAction();
  const expire = async (): Promise<void> => {
    // EXPIRE with zero or less would delete the key.
    if (!/^[1-9]\d*$/.test(typed.trim())) throw new Error("The TTL must be a whole number of seconds, above zero.");
    if ((await ask({ db }, "EXPIRE", key, typed.trim())) === "0") refuse("The key is gone");
    setTyped("");
    onChange();
  };
  const onText = (text: string): void => {
    action.forget?.();
    setTyped(text);
  };
  return (
    <Form class="row" onSubmit={() => action.run(expire)}>
      <Outcome {...action} />
      <TextInput
        label="TTL in seconds"
        size={8}
        inputMode="numeric"
        placeholder="seconds"
        value={typed}
        onText={onText}
      />
      <button type="submit">Set TTL</button>
      {hasTtl && (
        <Button onClick={() => action.run(() => ask({ db }, "PERSIST", key).then(onChange))}>Remove TTL</Button>
      )}
    </Form>
  );
}

interface Props {
  target: KeyRef;
  /** Tells what has become of the key. Its type is "none" once it is gone. */
  onSeen(entry: KeyEntry): void;
  /** It is under a new name, or deleted. */
  onMoved(entry?: KeyEntry): void;
}

export function KeyPanel({ target, onSeen, onMoved }: Props): JSX.Element {
  const { db, key } = target;
  const [round, setRound] = useState(0);
  const [isRenaming, setRenaming] = useState(false);
  const [isMoving, setMoving] = useState(false);
  const { value: state, error, reload } = useLoad((outdated) => stateOf(target, outdated), [round], 1000);
  // An unsaved edit stays on the screen even when its key goes, so that it can be copied.
  const shownType = useRef("none");
  if (state && !hasUnsaved()) shownType.current = state.type;
  const type = shownType.current;
  const sizes = useLoad(async () => (type === "none" ? [] : sizesOf(target, type)), [round, type]);
  const deleting = useAction();
  useEffect(() => state && onSeen({ key, size: 0, ...state }), [state?.type, state?.ttlMs === undefined]);
  if (!state) return <Outcome error={error} />;
  if (type === "none") return <p class="empty">The key {keyLabel(key)} no longer exists.</p>;

  const onChange = (): void => {
    reload();
    sizes.reload();
  };
  const refresh = (): void => {
    if (!mayDiscard()) return;
    deleting.forget?.();
    setRound(round + 1);
  };
  // The editor is about to close, so it takes no typing meanwhile.
  const move = (...command: Bytes[]): Promise<unknown> => {
    setMoving(true);
    return ask({ db }, ...command).finally(() => setMoving(false));
  };
  const rename = async ([name]: Bytes[]): Promise<void> => {
    if (!mayDiscard()) refuse("You cancelled");
    if ((await move("RENAMENX", key, name).catch(explainSlots)) === "0") refuse("A key with that name exists already");
    onMoved({ key: name, size: 0, ...state });
  };
  const remove = (): void => deleting.run(() => move("UNLINK", key).then(() => onMoved()));
  const life = state.ttlMs === undefined ? "never expires" : `expires in ${formatDuration(state.ttlMs / 1000)}`;
  const { Viewer } = keyTypeOf(type);
  return (
    <>
      <div class="row">
        <TypeBadge type={type} />
        <h2 class="key">{keyLabel(key)}</h2>
        <span class="spacer" />
        <Button onClick={refresh}>Refresh</Button>
        <Button aria-expanded={isRenaming} onClick={() => setRenaming(!isRenaming)}>
          Rename
        </Button>
        <DangerButton question={`Delete ${keyLabel(key)}?`} onConfirm={remove}>
          Delete
        </DangerButton>
      </div>
      <div class="row">
        {state.type === type ? (
          <span class="muted">{[...(sizes.value ?? []), life].join(" · ")}</span>
        ) : (
          <Outcome error="This key has expired, or was deleted or replaced. Copy your text if you need it." />
        )}
        <span class="spacer" />
        <TtlForm key={round} target={target} hasTtl={state.ttlMs !== undefined} onChange={reload} />
      </div>
      <Outcome {...deleting} error={error ?? deleting.error} />
      {isRenaming && (
        <div class="inset">
          <ValuesForm labels={["New name"]} initial={[key]} rows={1} takesFocus isDisposable save={rename} />
        </div>
      )}
      <div class="contents" inert={isMoving}>
        <Viewer key={`${type} ${round}`} target={target} type={type} onChange={onChange} />
      </div>
    </>
  );
}

export function NewKeyPanel({ db, onCreated }: { db: number; onCreated(entry: KeyEntry): void }): JSX.Element {
  const [type, setType] = useState("string");
  const { inputs = [], create } = keyTypeOf(type);
  const save = async ([key, ...values]: Bytes[]): Promise<void> => {
    if (key === "" || !create) throw new Error("Give the key a name.");
    await apply({ db, key }, "none", { writes: (await create({ db, key }, values)).writes });
    onCreated({ key, type, size: 0 });
  };
  const creatable = [...KEY_TYPES].filter(([, each]) => each.create);
  return (
    <>
      <div class="row">
        <h2>New key</h2>
        <span class="spacer" />
        <Picker
          label="Type"
          value={type}
          choices={creatable.map(([name]) => [name, typeName(name)])}
          onPick={setType}
        />
      </div>
      <ValuesForm labels={["Name", ...inputs]} rows={8} takesFocus save={save} />
    </>
  );
}
