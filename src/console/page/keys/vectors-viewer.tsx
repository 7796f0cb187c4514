import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Bytes } from "../../../client/text.ts";
import { asBytes, asFields, ask, asPairs, asWords, send } from "../api.ts";
import { keyLabel, preview } from "../display.ts";
import { useLoad } from "../hooks.ts";
import { Bar, Button, Facts, NameLink, Outcome, SearchForm, Table, type TableRow } from "../widgets.tsx";
import type { KeyRef, ViewerProps } from "./change.ts";
import { CollectionEditor } from "./collection-editor.tsx";
import { VECTORS } from "./collections.ts";

const NEIGHBOURS = 10;
const COMPONENTS_SHOWN = 8;

function Neighbours(props: { target: KeyRef; element: Bytes; onChoose(element?: Bytes): void }): JSX.Element {
  const { target, element, onChoose } = props;
  const { db, key } = target;
  const [filter, setFilter] = useState("");
  const read = async (): Promise<{ vector: string; rows: TableRow[] }> => {
    const options = ["WITHSCORES", "COUNT", String(NEIGHBOURS + 1), ...(filter ? ["FILTER", filter] : [])];
    const [found, vector] = await send({ db }, ["VSIM", key, "ELE", element, ...options], ["VEMB", key, element]);
    const others = asPairs(found).filter(([name]) => name !== element);
    const attributes = await send({ db }, ...others.map(([name]) => ["VGETATTR", key, name]));
    const components = asWords(vector).map((each) => Number(Number(each).toPrecision(3)));
    return {
      vector: components.slice(0, COMPONENTS_SHOWN).join(", ") + (components.length > COMPONENTS_SHOWN ? ", …" : ""),
      rows: others.slice(0, NEIGHBOURS).map(([name, score], i) => [
        name,
        <NameLink key="name" name={name} onOpen={onChoose} />,
        <Bar key="score" share={Number(score)}>
          {Number(score).toFixed(4)}
        </Bar>,
        <code key="attributes">{preview(asBytes(attributes[i]))}</code>,
      ]),
    };
  };
  const { value, error } = useLoad(read, [element, filter]);
  return (
    <div class="inset stack">
      <div class="row">
        <h2>Nearest to {keyLabel(element)}</h2>
        <span class="spacer" />
        <SearchForm
          label="Filter by attributes"
          placeholder="Filter: .year > 1990"
          value={filter}
          onSearch={setFilter}
        />
        <Button onClick={() => onChoose()}>Close</Button>
      </div>
      <Outcome error={error} />
      {value && !error && (
        <>
          <code class="muted">[{value.vector}]</code>
          <Table label="Neighbours" columns={["Element", "Similarity", "Attributes"]} rows={value.rows} empty="None." />
        </>
      )}
    </div>
  );
}

export function VectorsViewer(props: ViewerProps): JSX.Element {
  const { target } = props;
  const [element, setElement] = useState<Bytes>();
  const info = asFields(useLoad(() => ask({ db: target.db }, "VINFO", target.key), []).value);
  const facts = { Dimensions: "vector-dim", Quantization: "quant-type", "Links (M)": "hnsw-m" };
  return (
    <>
      <Facts
        class="small"
        facts={Object.fromEntries(Object.entries(facts).map(([name, field]) => [name, asBytes(info[field]) || "–"]))}
      />
      {element !== undefined && <Neighbours target={target} element={element} onChoose={setElement} />}
      <CollectionEditor
        {...props}
        collection={VECTORS}
        actionsOf={([name]) => <Button onClick={() => setElement(name)}>Neighbours</Button>}
      />
    </>
  );
}
