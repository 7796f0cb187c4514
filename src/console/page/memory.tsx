import { hierarchy, treemap } from "d3-hierarchy";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { type Bytes, formatCount, formatSize } from "../../client/text.ts";
import { counted, keyLabel } from "./display.ts";
import { useScan } from "./hooks.ts";
import { type Group, MemoryUse } from "./memory-use.ts";
import { Outcome, Table, TypeBadge } from "./widgets.tsx";

/** Measuring costs the server work, so a large database is sampled until the user asks for all of it. */
const SAMPLED_KEYS = 50_000;
const [WIDTH, HEIGHT] = [160, 100];
const HUES = [12, 215, 160, 38, 275, 190, 335, 95];

function Treemap({ group, parts, onOpen }: { group: Group; parts: Group[]; onOpen(part: Group): void }): JSX.Element {
  const root = hierarchy(group, (node) => (node === group ? parts : undefined))
    .sum((node) => (node === group ? 0 : node.sizeBytes))
    .sort((a, b) => b.data.sizeBytes - a.data.sizeBytes);
  const tiles = treemap<Group>().size([WIDTH, HEIGHT])(root).children ?? [];
  return (
    <div class="treemap">
      {tiles.map(({ data: part, x0, x1, y0, y1 }, i) => {
        const isRest = !part.isKey && part.name === group.name;
        const name = isRest ? "other keys" : keyLabel(part.name);
        const detail = `${formatSize(part.sizeBytes)} · ${counted(part.count, "key")}`;
        const box = {
          left: `${(100 * x0) / WIDTH}%`,
          top: `${y0}%`,
          width: `${(100 * (x1 - x0)) / WIDTH}%`,
          height: `${y1 - y0}%`,
        };
        return (
          <button
            key={`${part.isKey} ${part.name}`}
            type="button"
            disabled={isRest}
            title={`${name}\n${detail}`}
            style={{ ...box, "--hue": HUES[i % HUES.length] }}
            onClick={() => onOpen(part)}
          >
            <strong>{name}</strong> <span>{detail}</span>
          </button>
        );
      })}
    </div>
  );
}

export function Memory({
  db,
  totalKeys,
  onOpenKey,
}: {
  db: number;
  totalKeys: number;
  onOpenKey(key: Bytes): void;
}): JSX.Element {
  const [round, setRound] = useState(0);
  const [path, setPath] = useState<Group[]>([]);
  const use = useMemo(() => new MemoryUse(), [round]);
  const scan = useScan(db, "*", true, use, SAMPLED_KEYS);
  const group = path.at(-1) ?? use.root;
  const { count, sizeBytes } = use.root;
  const again = (): void => {
    setPath([]);
    setRound(round + 1);
  };
  const [label, act] = scan.isRunning
    ? ["Stop", scan.stop]
    : scan.isComplete
      ? ["Measure again", again]
      : ["Measure all", () => scan.more(Number.POSITIVE_INFINITY)];
  const rows = use.largest.map(({ key, type, size }) => [
    <button key="key" type="button" class="link" onClick={() => onOpenKey(key)}>
      {keyLabel(key)}
    </button>,
    <TypeBadge key="type" type={type} />,
    formatSize(size),
  ]);
  return (
    <div class="memory">
      <section class="card stack" aria-label="Memory by prefix">
        <div class="row">
          <h2>Memory by prefix</h2>
          {path.length > 0 &&
            [use.root, ...path].map((step, depth) => (
              <button key={step.name} type="button" class="link" onClick={() => setPath(path.slice(0, depth))}>
                {depth === 0 ? "All keys" : `› ${keyLabel(step.name)}`}
              </button>
            ))}
          <span class="spacer" />
          <span class="muted" role="status">
            {formatSize(sizeBytes)} in{" "}
            {scan.isComplete
              ? counted(count, "key")
              : `a sample of ${formatCount(count)} of ${counted(totalKeys, "key")}`}
          </span>
          <button type="button" onClick={act}>
            {label}
          </button>
        </div>
        <Outcome error={scan.error} />
        <Treemap
          group={group}
          parts={use.partsOf(group)}
          onOpen={(part) => (part.isKey ? onOpenKey(part.name) : setPath([...path, part]))}
        />
      </section>
      <section class="card stack">
        <h2>Largest keys</h2>
        <Table label="Largest keys" columns={["Key", "Type", "Memory"]} rows={rows} empty="No keys." />
      </section>
    </div>
  );
}
