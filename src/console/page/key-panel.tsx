import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { type Bytes, formatSize } from "../../client/text.ts";
import type { KeyEntry } from "../protocol.ts";
import { asBytes, call, send } from "./api.ts";
import { COLLECTIONS, type KeyRef } from "./collections.ts";
import { counted, formatDuration, keyLabel } from "./display.ts";
import { useAction, useLoad } from "./hooks.ts";
import { CollectionEditor, StringEditor, ValuesForm } from "./value-editors.tsx";
import { DangerButton, Form, Outcome, TypeBadge } from "./widgets.tsx";

interface Facts {
  type: string;
  ttlSeconds: number;
  summary: string;
}

async function factsOf({ db, key }: KeyRef): Promise<Facts> {
  const [typeReply, ttl] = await send(db, ["TYPE", key], ["TTL", key]);
  const type = asBytes(typeReply);
  const { length: lengthCommand = "STRLEN", noun = "byte" } = COLLECTIONS.get(type) ?? {};
  // Either may be refused, for another type or by an ACL, and is then left out.
  const [length, memory] = await call("commands", {
    db,
    commands: [
      [lengthCommand, key],
      ["MEMORY", "USAGE", key],
    ],
  });
  const ttlSeconds = Number(ttl);
  const parts = [
    typeof length === "string" && counted(Number(length), noun, noun === "entry" ? "entries" : undefined),
    typeof memory === "string" && `${formatSize(Number(memory))} in memory`,
    ttlSeconds < 0 ? "never expires" : `expires in ${formatDuration(ttlSeconds)}`,
  ];
  return { type, ttlSeconds, summary: parts.filter(Boolean).join(" · ") };
}

function expiryCommand(key: Bytes, seconds: string): Bytes[] {
  if (seconds === "") return ["PERSIST", key];
  // EXPIRE with zero or less would delete the key.
  if (!/^[1-9]\d*$/.test(seconds)) throw new Error("The TTL must be a whole number of seconds, or empty for none.");
  return ["EXPIRE", key, seconds];
}

interface Props {
  target: KeyRef;
  onCreated(entry: KeyEntry): void;
  onGone(): void;
}

export function KeyPanel({ target, onCreated, onGone }: Props): JSX.Element {
  const { db, key } = target;
  const [round, setRound] = useState(0);
  const [typedTtl, setTypedTtl] = useState<string>();
  const [isRenaming, setRenaming] = useState(false);
  const { value: facts, error, reload } = useLoad(() => factsOf(target), [round]);
  const action = useAction();
  if (!facts) return <Outcome error={error} />;
  if (facts.type === "none") return <p class="empty">The key {keyLabel(key)} no longer exists.</p>;

  const ttl = typedTtl ?? (facts.ttlSeconds < 0 ? "" : String(facts.ttlSeconds));
  const saveTtl = async (): Promise<void> => {
    await send(db, expiryCommand(key, ttl.trim()));
    setTypedTtl(undefined);
    reload();
  };
  const rename = async ([name = ""]: Bytes[]): Promise<void> => {
    if ((await send(db, ["RENAMENX", key, name]))[0] === "0") throw new Error("A key with that name exists already.");
    onGone();
    onCreated({ key: name, type: facts.type, size: 0 });
  };
  const collection = COLLECTIONS.get(facts.type);
  return (
    <>
      <div class="row">
        <TypeBadge type={facts.type} />
        <h2 class="key">{keyLabel(key)}</h2>
        <span class="spacer" />
        <button type="button" onClick={() => setRound(round + 1)}>
          Refresh
        </button>
        <button type="button" aria-expanded={isRenaming} onClick={() => setRenaming(!isRenaming)}>
          Rename
        </button>
        <DangerButton
          question={`Delete ${keyLabel(key)}?`}
          onConfirm={() => action.run(() => send(db, ["UNLINK", key]).then(onGone))}
        >
          Delete
        </DangerButton>
      </div>
      <Form class="row" onSubmit={() => action.run(saveTtl)}>
        <span class="muted">{facts.summary}</span>
        <span class="spacer" />
        <label class="row">
          TTL in seconds
          <input
            size={9}
            inputMode="numeric"
            placeholder="none"
            value={ttl}
            onInput={(event) => setTypedTtl(event.currentTarget.value)}
          />
        </label>
        <button type="submit">Set TTL</button>
      </Form>
      <Outcome error={error ?? action.error} />
      {isRenaming && (
        <div class="inset">
          <ValuesForm labels={["New name"]} initial={[key]} rows={1} takesFocus save={rename} />
        </div>
      )}
      {collection && (
        <CollectionEditor key={`${facts.type} ${round}`} target={target} collection={collection} onChange={reload} />
      )}
      {facts.type === "string" && <StringEditor key={round} target={target} onChange={reload} />}
      {!collection && facts.type !== "string" && <p class="empty">This type has no editor. Use the Command page.</p>}
    </>
  );
}

export function NewKeyPanel({ db, onCreated }: { db: number; onCreated(entry: KeyEntry): void }): JSX.Element {
  const [type, setType] = useState("string");
  const collection = COLLECTIONS.get(type);
  const create = async ([key = "", ...inputs]: Bytes[]): Promise<void> => {
    if (key === "") throw new Error("Give the key a name.");
    if ((await send(db, ["EXISTS", key]))[0] !== "0") throw new Error("A key with that name exists already.");
    await send(db, collection ? collection.add(key, inputs) : ["SET", key, ...inputs, "NX"]);
    onCreated({ key, type, size: 0 });
  };
  return (
    <>
      <div class="row">
        <h2>New key</h2>
        <span class="spacer" />
        <select aria-label="Type" value={type} onChange={(event) => setType(event.currentTarget.value)}>
          {["string", ...COLLECTIONS.keys()].map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </div>
      <ValuesForm labels={["Name", ...(collection?.inputs ?? ["Value"])]} rows={8} takesFocus save={create} />
    </>
  );
}
