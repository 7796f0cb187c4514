import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { type Fields, totalKeys } from "../../client/info.ts";
import { asWord, formatCount, formatSize, toBytes } from "../../client/text.ts";
import type { Scope, Value } from "../protocol.ts";
import { asBytes, asList, send } from "./api.ts";
import { Chart } from "./chart.tsx";
import { dateTime, formatDuration, formatMs, preview } from "./display.ts";
import { useLoad } from "./hooks.ts";
import type { Sample } from "./samples.ts";
import { Facts, Outcome, Table, type TableRow } from "./widgets.tsx";

const POWERS_OF_TWO = Array.from({ length: 48 }, (_, power) => 2 ** power);

function slowRow(entry: Value): TableRow {
  const [id, atSeconds, microseconds, command, client] = asList(entry);
  const line = asList(command).map((word) => asWord(asBytes(word)));
  return [
    asBytes(id),
    dateTime(Number(atSeconds) * 1000),
    formatMs(Number(microseconds) / 1000),
    <code key="command">{preview(toBytes(line.join(" ")))}</code>,
    preview(asBytes(client)),
  ];
}

function SlowLog({ scope }: { scope: Scope }): JSX.Element {
  const { value, error } = useLoad((signal) => send({ ...scope, signal }, ["SLOWLOG", "GET", "50"]), [], 2000);
  const empty = "No command has been slower than the slowlog-log-slower-than setting.";
  return (
    <section class="card stack">
      <h2>Slow log</h2>
      <Outcome error={error} />
      {value && (
        <Table
          label="Slow log"
          columns={["When", "Took", "Command", "Client"]}
          rows={asList(value[0]).map(slowRow)}
          empty={empty}
        />
      )}
    </section>
  );
}

export function Overview({ scope, samples, info }: { scope: Scope; samples: Sample[]; info?: Fields }): JSX.Element {
  const figure = (field: string): number => Number(info?.[field] ?? 0);
  const facts = {
    Keys: formatCount(totalKeys(info ?? {})),
    Clients: formatCount(figure("connected_clients")),
    "Memory limit": figure("maxmemory") > 0 ? formatSize(figure("maxmemory")) : "none",
    Expired: formatCount(figure("expired_keys")),
    Evicted: formatCount(figure("evicted_keys")),
    Uptime: formatDuration(figure("uptime_in_seconds")),
  };
  const shown = info ? facts : Object.fromEntries(Object.keys(facts).map((name) => [name, "–"]));
  const times = useMemo(() => samples.map((sample) => sample.atSeconds), [samples]);
  return (
    <div class="stack">
      <Facts class="card" facts={shown} />
      <div class="charts">
        <Chart
          title="Requests a second"
          colour="#e0563a"
          times={times}
          values={samples.map((sample) => sample.requestsPerSecond)}
          format={(rate) => formatCount(Number(rate.toFixed(rate < 10 ? 1 : 0)))}
        />
        <Chart
          title="Memory"
          colour="#3f83e0"
          times={times}
          values={samples.map((sample) => sample.info && Number(sample.info.used_memory))}
          steps={POWERS_OF_TWO}
          format={formatSize}
        />
        <Chart
          title="Hit rate"
          colour="#27a376"
          times={times}
          values={samples.map((sample) => sample.hitPercent)}
          max={100}
          format={(percent) => `${Number(percent.toFixed(1))}%`}
        />
        <Chart
          title="Latency of PING"
          colour="#d6961a"
          times={times}
          values={samples.map((sample) => sample.pingMs)}
          format={formatMs}
        />
      </div>
      <SlowLog scope={scope} />
    </div>
  );
}
