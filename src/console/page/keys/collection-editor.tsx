import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type Bytes, printable } from "../../../client/text.ts";
import { formatDuration, preview } from "../display.ts";
import { useAction, useClock, useLoad } from "../hooks.ts";
import { mayDiscard } from "../unsaved.ts";
import { Excerpt, MAX_EDITABLE_BYTES, ValuesForm } from "../values-form.tsx";
import { Button, DangerButton, Outcome, Pager, SearchForm, Table, type TableRow } from "../widgets.tsx";
import { apply, type ViewerProps } from "./change.ts";
import { type Collection, readPage } from "./collections.ts";

function Countdown({ untilMs, onEnd }: { untilMs: number; onEnd(): void }): JSX.Element {
  const leftMs = untilMs - useClock();
  useEffect(() => void (leftMs < 0 && onEnd()), [leftMs < 0]);
  return <span class="muted">in {formatDuration(leftMs / 1000)}</span>;
}

interface Props extends ViewerProps {
  collection: Collection;
  /** More buttons for a row. */
  actionsOf?(row: Bytes[]): ComponentChildren;
}

export function CollectionEditor({ target, type, onChange, collection, actionsOf }: Props): JSX.Element {
  const { noun, columns, inputs, add, replace } = collection;
  /** `starts` has where each page after the first starts, up to the one shown. */
  const [view, setView] = useState({ text: "", starts: [] as string[] });
  const { text, starts } = view;
  const [opened, setOpened] = useState<{ row?: Bytes[]; id: number }>();
  const page = useLoad((outdated) => readPage(collection, target, { text, from: starts.at(-1) }, outdated), [view]);
  const { rows = [], next, expiresAtMs } = page.value ?? {};
  const removing = useAction();
  const open = (row?: Bytes[]): void => void (mayDiscard() && setOpened({ row, id: (opened?.id ?? 0) + 1 }));
  const changed = (): void => {
    page.reload();
    onChange();
  };
  const row = opened?.row;
  const save = async (values: Bytes[]): Promise<void> => {
    const change = await (row ? replace?.(target, row, values) : add?.(target, values));
    if (change) await apply(target, type, change);
    removing.forget?.();
    setOpened((current) => (current === opened ? undefined : current));
    changed();
  };
  const remove = (each: Bytes[]): void =>
    removing.run(() => apply(target, type, collection.remove(target, each)).finally(changed));
  const turn = (step: number): void => {
    if (!page.isLoading) setView({ text, starts: step > 0 ? [...starts, next ?? ""] : starts.slice(0, -1) });
  };
  const hasDeadlines = expiresAtMs !== undefined && expiresAtMs.size > 0;
  const tableRow = (each: Bytes[]): TableRow => {
    const untilMs = expiresAtMs?.get(each[0]);
    return [
      each[0],
      ...each.map((cell, i) => <code key={i}>{preview(cell)}</code>),
      ...(hasDeadlines ? [untilMs && <Countdown key={untilMs} untilMs={untilMs} onEnd={changed} />] : []),
      <span key="actions" class="actions">
        {actionsOf?.(each)}
        <Button onClick={() => open(each)}>{replace ? "Edit" : "View"}</Button>
        <DangerButton
          question={`Remove this ${noun}?\n\n${each.map(preview).join("\n")}`}
          onConfirm={() => remove(each)}
        >
          Remove
        </DangerButton>
      </span>,
    ];
  };
  const oversized = row?.find((cell) => cell.length > MAX_EDITABLE_BYTES);
  const close = <Button onClick={() => mayDiscard() && setOpened(undefined)}>Close</Button>;
  return (
    <>
      <div class="row">
        {add && <Button onClick={() => open()}>Add {noun}</Button>}
        <SearchForm
          label="Find in this key"
          placeholder="Find text"
          value={text}
          onSearch={(wanted) => setView({ text: wanted, starts: [] })}
        />
        {text && page.isLoading && <span class="pending">Searching…</span>}
        <span class="spacer" />
        <Pager index={starts.length} hasNext={next !== undefined} onTurn={turn} />
      </div>
      {opened && (
        <div class="inset stack" key={opened.id}>
          {row && (!replace || oversized) ? (
            <>
              {oversized ? <Excerpt bytes={oversized} /> : <pre>{printable(row.join("\n"), "\n")}</pre>}
              <div class="row">{close}</div>
            </>
          ) : (
            <>
              {row && row.length > inputs.length && <code class="muted">{`${columns[0]} ${preview(row[0])}`}</code>}
              <ValuesForm labels={inputs} initial={row?.slice(-inputs.length)} rows={6} takesFocus save={save}>
                {close}
              </ValuesForm>
            </>
          )}
        </div>
      )}
      <Outcome {...removing} error={page.error ?? removing.error} />
      {page.value && !(page.isLoading && rows.length === 0) && (
        <Table
          label="Contents"
          columns={[...columns, ...(hasDeadlines ? ["Expires"] : []), ""]}
          rows={rows.map(tableRow)}
          empty={text ? `No ${starts.length > 0 ? "other " : ""}${noun} has that text.` : "Nothing on this page."}
        />
      )}
    </>
  );
}
