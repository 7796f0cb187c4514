import type { JSX } from "preact";
import { totalKeys } from "../../client/info.ts";
import { asWord, formatCount, formatSize, toBytes } from "../../client/text.ts";
import type { Value } from "../protocol.ts";
import { asBytes, asList, send } from "./api.ts";
import { Chart } from "./chart.tsx";
import { formatDuration, preview } from "./display.ts";
import { useLoad } from "./hooks.ts";
import type { Sample } from "./samples.ts";
import { Outcome, Table } from "./widgets.tsx";

const POWERS_OF_TWO = Array.from({ length: 48 }, (_, power) => 2 ** power);

const formatMs = (ms: number): string => `${Number(ms.toFixed(2))} ms`;

function slowRow(entry: Value): (string | JSX.Element)[] {
  const [, atSeconds, microseconds, command, client] = asList(entry);
  const line = asList(command).map((word) => asWord(asBytes(word)));
  return [
    new Date(Number(atSeconds) * 1000).toLocaleString(),
    formatMs(Number(microseconds) / 1000),
    <code key="command">{preview(toBytes(line.join(" ")))}</code>,
    preview(asBytes(client)),
  ];
}

function SlowLog({ db }: { db: number }): JSX.Element {
  const { value, error } = useLoad(() => send(db, ["SLOWLOG", "GET", "50"]), [], 2000);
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

export function Overview({ db, samples }: { db: number; samples: Sample[] }): JSX.Element {
  const info = samples.at(-1)?.info ?? {};
  const figure = (field: string): number => Number(info[field] ?? 0);
  const facts = {
    Keys: formatCount(totalKeys(info)),
    Clients: formatCount(figure("connected_clients")),
    "Memory limit": figure("maxmemory") > 0 ? formatSize(figure("maxmemory")) : "none",
    Expired: formatCount(figure("expired_keys")),
    Evicted: formatCount(figure("evicted_keys")),
    Uptime: formatDuration(figure("uptime_in_seconds")),
  };
  const times = samples.map((sample) => sample.atSeconds);
  return (
    <div class="stack">
      <dl class="card facts">
        {Object.entries(facts).map(([name, text]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{samples.length > 0 ? text : "–"}</dd>
          </div>
        ))}
      </dl>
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
          values={samples.map((sample) => Number(sample.info.used_memory))}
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
      <SlowLog db={db} />
    </div>
  );
}
