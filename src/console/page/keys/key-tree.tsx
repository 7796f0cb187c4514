import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { type Bytes, formatCount } from "../../../client/text.ts";
import { keyLabel } from "../display.ts";
import type { Folder } from "../prefix-tree.ts";
import { TypeBadge } from "../widgets.tsx";

const ROWS_PER_STEP = 100;
const { compare } = new Intl.Collator("en", { numeric: true });

interface Row {
  id: string;
  depth: number;
  label: string;
  detail?: JSX.Element;
  isOpen?: boolean;
  isSelected?: boolean;
  activate(): void;
}

interface Props {
  root: Folder;
  selected?: Bytes;
  onSelect(key: Bytes): void;
}

/** The row that a key of the keyboard moves to, by the ARIA tree pattern. */
function rowAfterKey(rows: Row[], at: number, key: string): number | undefined {
  const { depth } = rows[at] as Row;
  const parent = rows.findLastIndex((row, i) => i < at && row.depth < depth);
  const child = rows[at]?.isOpen ? at + 1 : at;
  return { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: rows.length - 1, ArrowLeft: parent, ArrowRight: child }[
    key
  ];
}

export function KeyTree({ root, selected, onSelect }: Props): JSX.Element {
  /** How many rows of a folder are shown; 0 when it is closed. */
  const [limits, setLimits] = useState(new Map<Bytes, number>());
  const [focusedId, setFocusedId] = useState("");
  const setLimit = (folder: Folder, limit: number): void => setLimits(new Map(limits).set(folder.prefix, limit));
  const limitOf = (folder: Folder): number => {
    const startsOpen = folder.count === root.count || selected?.startsWith(folder.prefix);
    return limits.get(folder.prefix) ?? (startsOpen ? ROWS_PER_STEP : 0);
  };

  const rows: Row[] = [];
  const addRows = (folder: Folder, depth: number): void => {
    const limit = limitOf(folder);
    const folders = [...folder.folders.keys()].sort(compare).slice(0, limit);
    const keys = [...folder.keys.keys()].sort(compare).slice(0, limit - folders.length);
    for (const prefix of folders) {
      const child = folder.folders.get(prefix) as Folder;
      const isOpen = limitOf(child) > 0;
      const label = keyLabel(prefix.slice(folder.prefix.length));
      const detail = <span class="muted">{formatCount(child.count)}</span>;
      rows.push({
        id: `folder ${prefix}`,
        depth,
        label,
        detail,
        isOpen,
        activate: () => setLimit(child, isOpen ? 0 : ROWS_PER_STEP),
      });
      if (isOpen) addRows(child, depth + 1);
    }
    for (const key of keys) {
      const label = keyLabel(key.slice(folder.prefix.length));
      const detail = <TypeBadge type={folder.keys.get(key)?.type ?? ""} />;
      rows.push({
        id: `key ${key}`,
        depth,
        label,
        detail,
        isSelected: key === selected,
        activate: () => onSelect(key),
      });
    }
    const hidden = folder.folders.size + folder.keys.size - limit;
    const showMore = (): void => setLimit(folder, 2 * limit);
    if (hidden > 0)
      rows.push({ id: `more ${folder.prefix}`, depth, label: `… ${formatCount(hidden)} more`, activate: showMore });
  };
  addRows(root, 0);
  const tabStop = Math.max(
    0,
    rows.findIndex(({ id }) => id === focusedId),
  );

  const onKeyDown = (event: KeyboardEvent, row: Row, at: number): void => {
    const toggles = row.isOpen !== undefined && event.key === (row.isOpen ? "ArrowLeft" : "ArrowRight");
    const next = rowAfterKey(rows, at, event.key);
    if (toggles || event.key === "Enter" || event.key === " ") row.activate();
    else if (next === undefined) return;
    else ((event.currentTarget as HTMLElement).parentElement?.children[next] as HTMLElement | undefined)?.focus();
    event.preventDefault();
  };

  return (
    <div class="tree" role="tree" aria-label="Keys">
      {rows.map((row, at) => (
        <div
          key={row.id}
          role="treeitem"
          tabIndex={at === tabStop ? 0 : -1}
          aria-level={row.depth + 1}
          aria-expanded={row.isOpen}
          aria-selected={row.isSelected}
          style={{ "--depth": row.depth }}
          onFocus={() => setFocusedId(row.id)}
          onClick={row.activate}
          onKeyDown={(event) => onKeyDown(event, row, at)}
        >
          <span class="name">{row.label}</span> {row.detail}
        </div>
      ))}
    </div>
  );
}
