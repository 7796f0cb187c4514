// What the page does with each type of key.
import type { JSX } from "preact";
import type { Bytes } from "../../../client/text.ts";
import { asBytes, asEntries, ask, attempt } from "../api.ts";
import { preview } from "../display.ts";
import { useLoad } from "../hooks.ts";
import { Excerpt, MAX_EDITABLE_BYTES, ValuesForm } from "../values-form.tsx";
import { Facts, Outcome } from "../widgets.tsx";
import { apply, type Change, type KeyRef, unchanged, type ViewerProps } from "./change.ts";
import { CollectionEditor } from "./collection-editor.tsx";
import { type Collection, HASH, LIST, SERIES, SET, SORTED_SET, STREAM } from "./collections.ts";
import { checkedJson } from "./json-document.ts";
import { JsonViewer } from "./json-viewer.tsx";
import { SeriesViewer } from "./series-viewer.tsx";
import { StreamViewer } from "./stream-viewer.tsx";
import { VectorsViewer } from "./vectors-viewer.tsx";

export interface KeyType {
  Viewer(props: ViewerProps): JSX.Element;
  /** The command that counts its parts, and the name of one. */
  length?: [command: string, noun: string];
  /** How a new key is made. */
  inputs?: string[];
  create?(ref: KeyRef, inputs: Bytes[]): Change | Promise<Change>;
}

function StringViewer({ target, onChange }: ViewerProps): JSX.Element {
  const { db, key } = target;
  const read = async (): Promise<Bytes> => asBytes(await ask({ db }, "GETRANGE", key, "0", String(MAX_EDITABLE_BYTES)));
  const { value, error } = useLoad(read, []);
  if (value === undefined) return <Outcome error={error} />;
  if (value.length > MAX_EDITABLE_BYTES) return <Excerpt bytes={value} />;
  const save = ([bytes]: Bytes[], [shown]: Bytes[]): Promise<void> =>
    apply(target, "string", {
      checks: [unchanged(["GET", key], shown)],
      writes: [["SET", key, bytes, "KEEPTTL"]],
    }).then(onChange);
  return <ValuesForm labels={["Value"]} initial={[value]} rows={18} save={save} />;
}

const REPORTS = new Map([
  ["MBbloom--", "BF.INFO"],
  ["MBbloomCF", "CF.INFO"],
  ["CMSk-TYPE", "CMS.INFO"],
  ["TopK-TYPE", "TOPK.INFO"],
  ["TDIS-TYPE", "TDIGEST.INFO"],
  ["array", "ARINFO"],
]);

function OtherViewer({ target: { db, key }, type }: ViewerProps): JSX.Element {
  const command = REPORTS.get(type);
  const { value: [report] = [], error } = useLoad(() => attempt({ db }, ...(command ? [[command, key]] : [])), []);
  const facts = asEntries(report).map(([name, value]) => [preview(name), preview(asBytes(value)) || "–"]);
  return (
    <>
      <Outcome error={error} />
      <Facts class="small" facts={Object.fromEntries(facts)} />
      <p class="empty">This type has no editor. Use the Command page.</p>
    </>
  );
}

const collectionType = (collection: Collection, lengthCommand: string): KeyType => ({
  Viewer: (props) => <CollectionEditor {...props} collection={collection} />,
  length: [lengthCommand, collection.noun],
  inputs: collection.inputs,
  create: collection.add,
});

export const KEY_TYPES = new Map<string, KeyType>(
  Object.entries({
    string: {
      Viewer: StringViewer,
      length: ["STRLEN", "byte"],
      inputs: ["Value"],
      create: ({ key }, [value]) => ({ writes: [["SET", key, value]] }),
    },
    hash: collectionType(HASH, "HLEN"),
    list: collectionType(LIST, "LLEN"),
    set: collectionType(SET, "SCARD"),
    zset: collectionType(SORTED_SET, "ZCARD"),
    stream: { ...collectionType(STREAM, "XLEN"), Viewer: StreamViewer },
    "ReJSON-RL": {
      Viewer: JsonViewer,
      inputs: ["Value"],
      create: ({ key }, [value]) => ({ writes: [["JSON.SET", key, "$", checkedJson(value)]] }),
    },
    "TSDB-TYPE": { Viewer: SeriesViewer, inputs: SERIES.inputs, create: SERIES.add },
    vectorset: { Viewer: VectorsViewer, length: ["VCARD", "element"] },
  } satisfies Record<string, KeyType>),
);

export const keyTypeOf = (type: string): KeyType => KEY_TYPES.get(type) ?? { Viewer: OtherViewer };
