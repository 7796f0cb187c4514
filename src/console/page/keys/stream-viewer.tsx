import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { type Bytes, formatCount } from "../../../client/text.ts";
import type { Value } from "../../protocol.ts";
import { asBytes, asFields, ask, asList, asWords, send } from "../api.ts";
import { formatDuration, keyLabel } from "../display.ts";
import { useAction, useLoad } from "../hooks.ts";
import { mayDiscard } from "../unsaved.ts";
import { DangerButton, NameLink, Outcome, Pager, Segments, Table, type TableRow } from "../widgets.tsx";
import type { KeyRef, ViewerProps } from "./change.ts";
import { CollectionEditor } from "./collection-editor.tsx";
import { STREAM } from "./collections.ts";

const PENDING_PER_PAGE = 100;
const TABS = ["Entries", "Groups"] as const;

const count = (value: Value | undefined): string => (value ? formatCount(Number(value)) : "unknown");
const duration = (ms: Value | undefined): string => formatDuration(Number(ms) / 1000);

function Group({ target: { db, key }, name }: { target: KeyRef; name: Bytes }): JSX.Element {
  const [starts, setStarts] = useState(["-"]);
  const readPending = ["XPENDING", key, name, starts.at(-1) ?? "-", "+", String(PENDING_PER_PAGE + 1)];
  const read = (): Promise<Value[]> => send({ db }, ["XINFO", "CONSUMERS", key, name], readPending);
  const { value, error, isLoading, reload } = useLoad(read, [starts], 2000);
  const acknowledging = useAction();
  if (!value) return <Outcome error={error} />;
  const consumers = asList(value[0]).map(asFields);
  const pending = asList(value[1]).map(asWords);
  const next = pending[PENDING_PER_PAGE]?.[0];
  const pendingRow = ([id, consumer, idleMs, deliveries]: Bytes[]): TableRow => [
    id,
    <code key="id">{id}</code>,
    keyLabel(consumer),
    duration(idleMs),
    deliveries,
    <span key="actions" class="actions">
      <DangerButton
        question={`Mark ${id} as handled for ${keyLabel(name)}? No consumer will get it again.`}
        onConfirm={() => acknowledging.run(() => ask({ db }, "XACK", key, name, id).then(reload))}
      >
        Acknowledge
      </DangerButton>
    </span>,
  ];
  return (
    <>
      <h2>Consumers of {keyLabel(name)}</h2>
      <Table
        label="Consumers"
        columns={["Consumer", "Pending", "Idle"]}
        rows={consumers.map((each) => [
          asBytes(each.name),
          keyLabel(asBytes(each.name)),
          count(each.pending),
          duration(each.idle),
        ])}
        empty="No consumers."
      />
      <div class="row">
        <h2>Pending entries</h2>
        <span class="spacer" />
        <Pager
          index={starts.length - 1}
          hasNext={next !== undefined}
          onTurn={(step) => isLoading || setStarts(step > 0 ? [...starts, next] : starts.slice(0, -1))}
        />
      </div>
      <Outcome {...acknowledging} error={error ?? acknowledging.error} />
      <Table
        label="Pending entries"
        columns={["ID", "Consumer", "Waiting for", "Deliveries", ""]}
        rows={pending.slice(0, PENDING_PER_PAGE).map(pendingRow)}
        empty="Every delivered entry is acknowledged."
      />
    </>
  );
}

function Groups({ target }: ViewerProps): JSX.Element {
  const { value, error } = useLoad(() => ask({ db: target.db }, "XINFO", "GROUPS", target.key), [], 2000);
  const [chosen, setChosen] = useState<Bytes>();
  const groups = asList(value).map(asFields);
  const shown = groups.find(({ name }) => name === chosen) ?? groups[0];
  const rows = groups.map((group): TableRow => {
    const name = asBytes(group.name);
    const link = <NameLink key="name" name={name} onOpen={setChosen} />;
    return [
      name,
      link,
      count(group.consumers),
      count(group.pending),
      count(group.lag),
      asBytes(group["last-delivered-id"]),
    ];
  });
  return (
    <div class="stack">
      <Outcome error={error} />
      {value && (
        <Table
          label="Groups"
          columns={["Group", "Consumers", "Pending", "Not delivered", "Last delivered"]}
          rows={rows}
          empty="This stream has no consumer groups."
        />
      )}
      {shown && <Group key={shown.name} target={target} name={asBytes(shown.name)} />}
    </div>
  );
}

export function StreamViewer(props: ViewerProps): JSX.Element {
  const [tab, setTab] = useState<(typeof TABS)[number]>("Entries");
  return (
    <>
      <div class="tabs">
        <Segments choices={TABS} value={tab} onPick={(picked) => picked !== tab && mayDiscard() && setTab(picked)} />
      </div>
      {tab === "Entries" ? <CollectionEditor {...props} collection={STREAM} /> : <Groups {...props} />}
    </>
  );
}
