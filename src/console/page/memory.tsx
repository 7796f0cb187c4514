import { hierarchy, treemap } from "d3-hierarchy";
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { type Bytes, formatCount, formatSize, prefixPattern } from "../../client/text.ts";
import { clockTime, counted, keyLabel } from "./display.ts";
import { type Group, MemoryUse, type Part } from "./memory-use.ts";
import { atKey, type PageProps } from "./place.ts";
import { useScan } from "./scan.ts";
import { Bar, Button, NameLink, Outcome, Table, type TableRow, TypeBadge } from "./widgets.tsx";

/** Measuring costs the server work, so a large database is sampled until the user asks for all of it. */
const SAMPLED_KEYS = 50_000;
const [WIDTH, HEIGHT] = [160, 100];
const HUES = [12, 215, 160, 38, 275, 190, 335, 95];

function Treemap({ group, onOpen }: { group: Group; onOpen(part: Part): void }): JSX.Element {
  const root = hierarchy<Part>(group, (node) => (node === group ? group.parts : undefined))
    .sum((node) => (node === group ? 0 : node.sizeBytes))
    .sort((a, b) => b.data.sizeBytes - a.data.sizeBytes);
  const tiles = treemap<Part>().size([WIDTH, HEIGHT])(root).children ?? [];
  return (
    <div class="treemap">
      {tiles.map(({ data: part, x0, x1, y0, y1 }, i) => {
        const name = keyLabel(part.name.slice(group.name.length) || part.name);
        const detail = `${formatSize(part.sizeBytes)} · ${counted(part.count, "key")}`;
        const box = {
          left: `${(100 * x0) / WIDTH}%`,
          top: `${y0}%`,
          width: `${(100 * (x1 - x0)) / WIDTH}%`,
          height: `${y1 - y0}%`,
        };
        return (
          <Button
            key={`${part.isKey} ${part.name}`}
            title={`${keyLabel(part.name)}\n${detail}`}
            style={{ ...box, "--hue": HUES[i % HUES.length] }}
            onClick={() => onOpen(part)}
          >
            <strong>{name}</strong> <span>{detail}</span>
          </Button>
        );
      })}
    </div>
  );
}

/** Kept out of the map, where thousands of small keys would leave no room to see the large ones. */
function Rest({ group, onOpen }: { group: Group; onOpen(): void }): JSX.Element | null {
  const { count, sizeBytes } = group.rest;
  const share = sizeBytes / group.sizeBytes;
  return count <= 0 ? null : (
    <div class="row">
      <Bar share={share}>
        Not on the map: {counted(count, "other key")} with {formatSize(sizeBytes)}, or {Math.round(100 * share)}%
      </Bar>
      <span class="spacer" />
      <Button onClick={onOpen}>Browse them</Button>
    </div>
  );
}

export function Memory({ place: { db, prefix = "" }, go }: PageProps): JSX.Element {
  const [begunMs, setBegunMs] = useState(Date.now);
  const use = useMemo(() => new MemoryUse(), [begunMs]);
  const scan = useScan(use, { db, patterns: ["*"], withMemory: true, firstCount: SAMPLED_KEYS });
  const path = use.pathTo(prefix);
  const group = path[path.length - 1];
  const { count, sizeBytes } = use.root;
  const openKey = (key: Bytes): void => go(atKey(key));
  const openPrefix = (name: Bytes): void => go({ prefix: name || undefined });
  const rows = group.largest.map(
    ({ key, type, size }): TableRow => [
      key,
      <NameLink key="key" name={key} onOpen={openKey} />,
      <TypeBadge key="type" type={type} />,
      formatSize(size),
    ],
  );
  const extent = scan.isComplete
    ? counted(count, "key")
    : `a sample of ${formatCount(count)} of ${counted(scan.total, "key")}`;
  return (
    <div class="memory" data-running={scan.isRunning}>
      <section class="card stack" aria-label="Memory by prefix">
        <div class="row">
          <h2>Memory by prefix</h2>
          {path.length > 1 &&
            path.map(({ name }) => (
              <Button key={name} class="link" onClick={() => openPrefix(name)}>
                {name === "" ? "All keys" : `› ${keyLabel(name)}`}
              </Button>
            ))}
          <span class="spacer" />
          <span class="muted" role="status">
            {formatSize(sizeBytes)} in {extent}, at {clockTime(begunMs)}
          </span>
          {!scan.isComplete && !scan.isRunning && <Button onClick={() => scan.more(Infinity)}>Measure all</Button>}
          {scan.isRunning ? (
            <Button onClick={scan.stop}>Stop</Button>
          ) : (
            <Button onClick={() => setBegunMs(Date.now())}>Measure again</Button>
          )}
        </div>
        <Outcome error={scan.error} />
        <Treemap group={group} onOpen={({ isKey, name }) => (isKey ? openKey : openPrefix)(name)} />
        <Rest group={group} onOpen={() => go({ ...atKey(), filter: group.name && prefixPattern(group.name) })} />
      </section>
      <section class="card stack">
        <h2>Largest keys{group.name && ` in ${keyLabel(group.name)}`}</h2>
        <Table label="Largest keys" columns={["Key", "Type", "Memory"]} rows={rows} empty="No keys." />
      </section>
    </div>
  );
}
