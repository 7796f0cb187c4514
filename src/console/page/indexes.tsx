import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { type Bytes, formatCount } from "../../client/text.ts";
import type { Value } from "../protocol.ts";
import { asBytes, asFields, ask, asList, asPairs, asWords, isUnknownCommand } from "./api.ts";
import { counted, keyLabel, preview } from "./display.ts";
import { useLoad } from "./hooks.ts";
import { atKey, type PageProps } from "./place.ts";
import { Button, Facts, NameLink, Outcome, Pager, Picker, SearchForm, Table, type TableRow } from "./widgets.tsx";

const RESULTS_PER_PAGE = 25;
const MAX_COLUMNS = 12;
/** Only database 0 is indexed. */
const INDEXED = { db: 0 };

interface Field {
  name: Bytes;
  type: string;
}

interface Index {
  name: Bytes;
  fields: Field[];
  facts: Record<string, string>;
}

async function readIndex(name: Bytes): Promise<Index> {
  const info = asFields(await ask(INDEXED, "FT.INFO", name));
  const definition = asFields(info.index_definition);
  const count = (value: Value | undefined): string => formatCount(Number(value));
  return {
    name,
    fields: asList(info.attributes).map((attribute) => {
      const field = asFields(asList(attribute).slice(0, 6));
      return { name: asBytes(field.attribute), type: asBytes(field.type) };
    }),
    facts: {
      Documents: count(info.num_docs),
      On: asBytes(definition.key_type),
      Prefixes: asWords(definition.prefixes).filter(Boolean).map(keyLabel).join(" ") || "any key",
      Indexed: `${Math.floor(100 * Number(info.percent_indexed))}%`,
      Failures: count(info.hash_indexing_failures),
    },
  };
}

function Results({ index, query, onOpen }: { index: Index; query: Bytes; onOpen(key: Bytes): void }): JSX.Element {
  const [{ page, order }, setView] = useState({ page: 0, order: "" });
  const columns = index.fields.filter(({ type }) => type !== "VECTOR").slice(0, MAX_COLUMNS);
  const names = columns.map(({ name }) => name);
  const search = (): Promise<Value> => {
    const sorting = order ? ["SORTBY", order.slice(1), order[0] === "+" ? "ASC" : "DESC"] : [];
    const range = ["LIMIT", String(page * RESULTS_PER_PAGE), String(RESULTS_PER_PAGE)];
    const returned = names.length > 0 ? ["RETURN", String(names.length), ...names] : [];
    const options = ["WITHSCORES", ...returned, ...sorting, ...range, "DIALECT", "2"];
    return ask(INDEXED, "FT.SEARCH", index.name, query || "*", ...options);
  };
  const { value, error } = useLoad(search, [page, order]);
  if (error || !value) return <Outcome error={error} />;
  const [total, ...found] = asList(value);
  const rows = Array.from({ length: found.length / 3 }, (_, i): TableRow => {
    const [key, score, fields] = found.slice(3 * i, 3 * i + 3);
    const values = new Map(asPairs(fields));
    return [
      asBytes(key),
      <NameLink key="key" name={asBytes(key)} onOpen={onOpen} />,
      Number(Number(score).toPrecision(3)),
      ...names.map((name) => (
        <span key={name} class="prose">
          {preview(values.get(name) ?? "")}
        </span>
      )),
    ];
  });
  const orders = names.flatMap((name): [string, string][] => [
    [`+${name}`, `${keyLabel(name)}, rising`],
    [`-${name}`, `${keyLabel(name)}, falling`],
  ]);
  return (
    <>
      <div class="row">
        <span class="muted" role="status">
          {counted(Number(total), "match", "matches")}
        </span>
        <span class="spacer" />
        <Picker
          label="Order"
          value={order}
          choices={[["", "Best first"], ...orders]}
          onPick={(picked) => setView({ page: 0, order: picked })}
        />
        <Pager
          index={page}
          hasNext={(page + 1) * RESULTS_PER_PAGE < Number(total)}
          onTurn={(step) => setView({ page: page + step, order })}
        />
      </div>
      <Table label="Results" columns={["Key", "Score", ...names.map(keyLabel)]} rows={rows} empty="Nothing matches." />
    </>
  );
}

const EXAMPLES: Partial<Record<string, string>> = { TEXT: "(word*)", TAG: "{tag}", NUMERIC: "[0 100]" };

function IndexPanel({ name, place: { query = "" }, go }: PageProps & { name: Bytes }): JSX.Element {
  const { value: index, error } = useLoad(() => readIndex(name), [], 2000);
  const [round, setRound] = useState(0);
  if (error || !index) return <Outcome error={error} />;
  const examples = index.fields.flatMap(({ name, type }) =>
    EXAMPLES[type] ? `@${preview(name)}:${EXAMPLES[type]}` : [],
  );
  const search = (text: Bytes): void => (text === query ? setRound(round + 1) : go({ query: text || undefined }));
  return (
    <>
      <h2 class="key">{keyLabel(name)}</h2>
      <Facts class="small" facts={index.facts} />
      <ul class="row chips" aria-label="Fields">
        {index.fields.map((field) => (
          <li key={field.name}>
            <code>{keyLabel(field.name)}</code> <span class="muted">{field.type.toLowerCase()}</span>
          </li>
        ))}
      </ul>
      <SearchForm
        label="Query"
        placeholder={`Words, or ${examples.slice(0, 4).join(" ")}`}
        value={query}
        onSearch={search}
      >
        <button type="submit" class="primary">
          Search
        </button>
      </SearchForm>
      <Results key={`${round} ${query}`} index={index} query={query} onOpen={(key) => go({ ...atKey(key), db: 0 })} />
    </>
  );
}

export function Indexes({ place, go }: PageProps): JSX.Element {
  const { value, error } = useLoad(() => ask(INDEXED, "FT._LIST"), [], 2000);
  const names = asWords(value).sort();
  const shown = names.find((name) => name === place.index) ?? names[0];
  if (isUnknownCommand(error)) return <p class="empty">This server has no search. merzdb and Redis 8 have it.</p>;
  if (error || !value) return <Outcome error={error} />;
  if (shown === undefined) return <p class="empty">There is no index. Make one with FT.CREATE on the Command page.</p>;
  return (
    <div class="indexes">
      <section class="card choices" aria-label="Indexes">
        {names.map((name) => (
          <Button
            key={name}
            class="link"
            aria-current={name === shown}
            onClick={() => go({ index: name, query: undefined })}
          >
            {keyLabel(name)}
          </Button>
        ))}
      </section>
      <section class="card stack" aria-label="Index">
        <IndexPanel key={shown} name={shown} place={place} go={go} />
      </section>
    </div>
  );
}
