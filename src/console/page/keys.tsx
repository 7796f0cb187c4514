import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { type Bytes, formatCount, toBytes } from "../../client/text.ts";
import type { KeyEntry } from "../protocol.ts";
import { counted } from "./display.ts";
import { useScan } from "./hooks.ts";
import { KeyPanel, NewKeyPanel } from "./key-panel.tsx";
import { KeyTree } from "./key-tree.tsx";
import { Folder } from "./prefix-tree.ts";
import { Form, Outcome } from "./widgets.tsx";

const KEYS_PER_LOAD = 500;

interface Props {
  db: number;
  totalKeys: number;
  selected?: Bytes;
  onSelect(key: Bytes | undefined): void;
}

/** Text without wildcards matches anywhere in a key. */
const patternOf = (filter: string): Bytes => toBytes(/[*?[\\]/.test(filter) ? filter : `*${filter}${filter && "*"}`);

export function Keys({ db, totalKeys, selected, onSelect }: Props): JSX.Element {
  const [filter, setFilter] = useState("");
  const [search, setSearch] = useState({ pattern: "*" });
  const [isCreating, setCreating] = useState(false);
  const root = useMemo(() => new Folder(), [search]);
  const scan = useScan(db, search.pattern, false, root, KEYS_PER_LOAD);
  const select = (key: Bytes | undefined): void => {
    setCreating(false);
    onSelect(key);
  };
  const onCreated = (entry: KeyEntry): void => {
    root.add(entry);
    select(entry.key);
  };
  const onGone = (): void => {
    root.remove(selected ?? "");
    select(undefined);
  };
  const isFiltered = search.pattern !== "*";
  const partial = isFiltered
    ? `${formatCount(root.count)} so far`
    : `${formatCount(root.count)} of ${counted(totalKeys, "key")}`;
  return (
    <div class="keys">
      <section class="card stack" aria-label="Key list">
        <Form class="row tight" onSubmit={() => setSearch({ pattern: patternOf(filter) })}>
          <input
            id="filter"
            type="search"
            aria-label="Filter keys"
            placeholder="Text or pattern: user:*"
            value={filter}
            onInput={(event) => setFilter(event.currentTarget.value)}
          />
          <button type="submit">Scan</button>
          <button type="button" class="primary" onClick={() => setCreating(true)}>
            New key
          </button>
        </Form>
        <Outcome error={scan.error} />
        {scan.isComplete && root.count === 0 && (
          <p class="empty">{isFiltered ? "No key matches." : "This database is empty."}</p>
        )}
        <KeyTree root={root} selected={selected} onSelect={select} />
        <div class="row">
          <span class="muted" role="status">
            {scan.isComplete ? counted(root.count, "key") : partial}
            {scan.isRunning && ", scanning…"}
          </span>
          <span class="spacer" />
          {!scan.isComplete && (
            <button type="button" onClick={() => (scan.isRunning ? scan.stop() : scan.more(KEYS_PER_LOAD))}>
              {scan.isRunning ? "Stop" : "Load more"}
            </button>
          )}
        </div>
      </section>
      <section class="card stack" aria-label="Key">
        {isCreating ? (
          <NewKeyPanel db={db} onCreated={onCreated} />
        ) : selected === undefined ? (
          <p class="empty">Choose a key to see and edit it. Press / to filter, and use the arrow keys in the list.</p>
        ) : (
          <KeyPanel key={selected} target={{ db, key: selected }} onCreated={onCreated} onGone={onGone} />
        )}
      </section>
    </div>
  );
}
