import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { type Bytes, formatCount, prefixPattern } from "../../../client/text.ts";
import type { KeyEntry } from "../../protocol.ts";
import { counted } from "../display.ts";
import { useLoad } from "../hooks.ts";
import { atKey, type PageProps } from "../place.ts";
import { useScan } from "../scan.ts";
import { Button, Outcome, SearchForm } from "../widgets.tsx";
import { KeyList } from "./key-list.ts";
import { KeyPanel, NewKeyPanel } from "./key-panel.tsx";
import { KeyTree } from "./key-tree.tsx";

const KEYS_PER_LOAD = 500;

/** Text matches anywhere in a name. Only where it could be a pattern is that tried too. */
function patternsOf(filter: Bytes): Bytes[] {
  if (filter === "") return ["*"];
  const anywhere = `*${prefixPattern(filter)}`;
  if (filter.includes("*")) return [filter, anywhere];
  return /[?[\\]/.test(filter) ? [anywhere, filter] : [anywhere];
}

export function Keys({ place, go }: PageProps): JSX.Element {
  const { db, key, filter = "" } = place;
  const [round, setRound] = useState(0);
  const [, setEdits] = useState(0);
  const list = useMemo(() => new KeyList(db), [filter, round]);
  const scan = useScan(list, { db, patterns: patternsOf(filter), withMemory: false, firstCount: KEYS_PER_LOAD });
  useLoad(() => list.dropExpired(), [list], 1000);
  const { count } = list.root;
  const search = (text: Bytes): void => (text === filter ? setRound(round + 1) : go({ filter: text || undefined }));
  const onSeen = (entry: KeyEntry): void => {
    if (entry.type === "none") list.remove(entry.key);
    else if (filter === "") list.add(entry);
    else list.setTtl(entry.key, entry.ttlMs);
    setEdits((edits) => edits + 1);
  };
  const open = (entry?: KeyEntry): void => {
    if (entry) list.add(entry);
    go(atKey(entry?.key), place);
  };
  const onMoved = (entry?: KeyEntry): void => {
    list.remove(key ?? "");
    open(entry);
  };
  const partial = `${formatCount(count)} ${filter ? "so far" : `of ${counted(Math.max(count, scan.total), "key")}`}`;
  return (
    <div class="keys">
      <section class="card stack" aria-label="Key list">
        <SearchForm
          id="filter"
          label="Filter keys"
          placeholder="Text or pattern: user:*"
          value={filter}
          onSearch={search}
        >
          <button type="submit">Scan</button>
          <Button class="primary" onClick={() => go({ creating: "", key: undefined })}>
            New key
          </Button>
        </SearchForm>
        <Outcome error={scan.error} />
        {scan.isComplete && count === 0 && !scan.error && (
          <p class="empty">{filter ? "No key matches." : "This database is empty."}</p>
        )}
        <KeyTree key={filter} root={list.root} selected={key} onSelect={(chosen) => go(atKey(chosen))} />
        <div class="row">
          <span class="muted" role="status">
            {scan.isComplete ? counted(count, "key") : partial}
            {scan.isRunning && ", scanning…"}
          </span>
          <span class="spacer" />
          {!scan.isComplete && (
            <Button onClick={() => (scan.isRunning ? scan.stop() : scan.more(KEYS_PER_LOAD))}>
              {scan.isRunning ? "Stop" : "Load more"}
            </Button>
          )}
        </div>
      </section>
      <section class="card stack" aria-label="Key">
        {place.creating !== undefined ? (
          <NewKeyPanel db={db} onCreated={open} />
        ) : key === undefined ? (
          <p class="empty">Choose a key to see and edit it. Press / to filter, and use the arrow keys in the list.</p>
        ) : (
          <KeyPanel key={key} target={{ db, key }} onSeen={onSeen} onMoved={onMoved} />
        )}
      </section>
    </div>
  );
}
