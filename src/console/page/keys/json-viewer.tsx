import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { type Bytes, formatCount, formatSize } from "../../../client/text.ts";
import { asBytes, ask, attempt } from "../api.ts";
import { counted, keyLabel, preview } from "../display.ts";
import { useAction, useLoad } from "../hooks.ts";
import { mayDiscard } from "../unsaved.ts";
import { MAX_EDITABLE_BYTES, ValuesForm } from "../values-form.tsx";
import { Button, DangerButton, Outcome, SearchForm } from "../widgets.tsx";
import { apply, type KeyRef, type ViewerProps } from "./change.ts";
import {
  adding,
  childrenOf,
  isContainer,
  isObject,
  type JsonNode,
  removing,
  replacing,
  rootOf,
} from "./json-document.ts";

const MAX_DOCUMENT_BYTES = 32 * 1024 * 1024;
const CHILDREN_PER_STEP = 100;
/** A part this small starts open. */
const SMALL_BYTES = 1000;

interface Editing {
  node: JsonNode;
  isAdding: boolean;
}

interface Tree {
  wanted: Bytes;
  edit(editing: Editing): void;
  remove(node: JsonNode): void;
}

function Branch({ node, tree }: { node: JsonNode; tree: Tree }): JSX.Element {
  const { wanted } = tree;
  const startsOpen = !node.parent || node.parent.text.length < SMALL_BYTES || (wanted && node.text.includes(wanted));
  const [limit, setLimit] = useState(startsOpen ? CHILDREN_PER_STEP : 0);
  const isOpen = isContainer(node) && limit > 0;
  const all = useMemo(() => (isOpen ? childrenOf(node) : []), [node, isOpen]);
  const isSought = node.text.includes(wanted);
  const children = isSought ? all.filter(({ name, text }) => name.includes(wanted) || text.includes(wanted)) : all;
  const name = keyLabel(node.name);
  const summary = isOpen ? counted(all.length, isObject(node) ? "member" : "element") : preview(node.text);
  return (
    <li>
      <fieldset aria-label={preview(node.path)}>
        {isContainer(node) ? (
          <Button class="link name" aria-expanded={isOpen} onClick={() => setLimit(isOpen ? 0 : CHILDREN_PER_STEP)}>
            {name}
          </Button>
        ) : (
          <code class="name">{name}</code>
        )}
        <code class={isContainer(node) ? "muted" : node.text[0] === '"' ? "string" : "literal"}>{summary}</code>
        <span class="actions">
          {isContainer(node) && <Button onClick={() => tree.edit({ node, isAdding: true })}>Add</Button>}
          {node.text.length <= MAX_EDITABLE_BYTES && (
            <Button onClick={() => tree.edit({ node, isAdding: false })}>Edit</Button>
          )}
          {node.parent && (
            <DangerButton question={`Remove ${preview(node.path)}?`} onConfirm={() => tree.remove(node)}>
              Remove
            </DangerButton>
          )}
        </span>
      </fieldset>
      <ul>
        {children.slice(0, limit).map((child) => (
          <Branch key={child.path} node={child} tree={tree} />
        ))}
        {children.length > limit && (
          <li>
            <Button class="link muted" onClick={() => setLimit(2 * limit)}>
              … {formatCount(children.length - limit)} more
            </Button>
          </li>
        )}
      </ul>
    </li>
  );
}

async function readDocument({ db, key }: KeyRef): Promise<JsonNode | string> {
  const [sizeBytes] = await attempt({ db }, ["MEMORY", "USAGE", key]);
  if (Number(sizeBytes) > MAX_DOCUMENT_BYTES)
    return `Documents over ${formatSize(MAX_DOCUMENT_BYTES)} are not shown here.`;
  return rootOf(asBytes(await ask({ db }, "JSON.GET", key)));
}

export function JsonViewer({ target, type, onChange }: ViewerProps): JSX.Element {
  const { key } = target;
  const { value: root, error, reload } = useLoad(() => readDocument(target), []);
  const [wanted, setWanted] = useState("");
  const [editing, setEditing] = useState<Editing & { id: number }>();
  const removal = useAction();
  if (typeof root !== "object") return root ? <p class="empty">{root}</p> : <Outcome error={error} />;
  const changed = (): void => {
    reload();
    onChange();
  };
  const tree: Tree = {
    wanted,
    edit: (next) => void (mayDiscard() && setEditing({ ...next, id: (editing?.id ?? 0) + 1 })),
    remove: (node) => removal.run(() => apply(target, type, removing(key, node)).finally(changed)),
  };
  const formFor = ({ node, isAdding }: Editing): JSX.Element => {
    const hasName = isObject(isAdding ? node : node.parent);
    const save = async (values: Bytes[]): Promise<void> => {
      const [value, name] = values.toReversed();
      await apply(target, type, (isAdding ? adding : replacing)(key, node, value, name));
      removal.forget?.();
      setEditing((current) => (current === editing ? undefined : current));
      changed();
    };
    return (
      <div class="inset stack" key={editing?.id}>
        <code class="muted">{`${isAdding ? "Add to " : ""}${preview(node.path)}`}</code>
        <ValuesForm
          labels={hasName ? ["Name", "Value"] : ["Value"]}
          initial={isAdding ? [] : hasName ? [node.name, node.text] : [node.text]}
          rows={isContainer(node) && !isAdding ? 12 : 2}
          takesFocus
          save={save}
        >
          <Button onClick={() => mayDiscard() && setEditing(undefined)}>Close</Button>
        </ValuesForm>
      </div>
    );
  };
  return (
    <>
      <div class="row">
        <SearchForm label="Find in this key" placeholder="Find text" value={wanted} onSearch={setWanted} />
        {!root.text.includes(wanted) && <span class="muted">Nothing has that text.</span>}
      </div>
      {editing && formFor(editing)}
      <Outcome {...removal} error={error ?? removal.error} />
      <ul class="json" aria-label="Document">
        <Branch key={wanted} node={root} tree={tree} />
      </ul>
    </>
  );
}
