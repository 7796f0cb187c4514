import { useMemo } from "preact/hooks";
import { type Fields, parseInfo } from "../../client/info.ts";
import { backend } from "./api.ts";
import { messageOf, useLoad } from "./hooks.ts";

const HISTORY_SECONDS = 300;
const TIMEOUT_SECONDS = 3;
/** Samples further apart than this have a gap between them, as when the page was hidden. */
const GAP_SECONDS = TIMEOUT_SECONDS + 2;

/** A figure is absent where it is not known, and its chart has a gap. */
export interface Sample {
  atSeconds: number;
  info?: Fields;
  pingMs?: number;
  requestsPerSecond?: number;
  hitPercent?: number;
  error?: string;
}

function ratesBetween(last: Sample, { info, atSeconds }: Sample): Partial<Sample> {
  if (info?.run_id !== last.info?.run_id) return {};
  const growth = (name: string): number => Number(info?.[name]) - Number(last.info?.[name]);
  const [requests, hits, misses] = ["total_commands_processed", "keyspace_hits", "keyspace_misses"].map(growth);
  // Counters fall when they are reset.
  return {
    requestsPerSecond: requests >= 0 ? requests / (atSeconds - last.atSeconds) : undefined,
    hitPercent: hits >= 0 && misses >= 0 && hits + misses > 0 ? (100 * hits) / (hits + misses) : undefined,
  };
}

export function withSample(history: Sample[], sample: Sample): Sample[] {
  const recent = history.filter(({ atSeconds }) => atSeconds > sample.atSeconds - HISTORY_SECONDS);
  const last = recent.at(-1);
  if (!last) return [sample];
  if (sample.atSeconds - last.atSeconds > GAP_SECONDS) return [...recent, { atSeconds: last.atSeconds + 1 }, sample];
  return [...recent, { ...sample, ...ratesBetween(last, sample) }];
}

async function takeSample(node: string, address: string): Promise<Sample> {
  const timeout = AbortSignal.timeout(TIMEOUT_SECONDS * 1000);
  const found = await backend.call("sample", { node }, timeout).then(
    ({ info, pingMs }) => ({ info: parseInfo(info), pingMs }),
    (error) => ({ error: timeout.aborted ? `${address} is not answering.` : messageOf(error) }),
  );
  return { ...found, atSeconds: Date.now() / 1000 };
}

/** Asks a server how it is, each second. `info` is absent while it does not say. */
export function useSamples(node: string, address: string): { samples: Sample[]; info?: Fields; error?: string } {
  const history = useMemo(() => ({ samples: [] as Sample[] }), [node]);
  const record = async (): Promise<void> => {
    history.samples = withSample(history.samples, await takeSample(node, address));
  };
  useLoad(record, [history], 1000);
  return { ...history.samples.at(-1), samples: history.samples };
}
