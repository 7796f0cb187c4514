import { type ComponentChildren, Fragment, type JSX, render } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Fields, keyCounts } from "../../client/info.ts";
import { type Cluster, HOME, type Transport } from "../protocol.ts";
import { ask, asWords, backend, connectThrough } from "./api.ts";
import { Clients } from "./clients.tsx";
import { CommandBox } from "./command-box.tsx";
import { counted } from "./display.ts";
import { useLoad } from "./hooks.ts";
import { HotKeys } from "./hot-keys.tsx";
import { Indexes } from "./indexes.tsx";
import { Keys } from "./keys/keys.tsx";
import { Layout } from "./layout.tsx";
import { Live } from "./live.tsx";
import { Memory } from "./memory.tsx";
import { Overview } from "./overview.tsx";
import { type Go, hashOf, PAGES, type Page, type PageProps, usePlace } from "./place.ts";
import { useSamples } from "./samples.ts";
import { Outcome, Picker } from "./widgets.tsx";

/** A digit goes to a page, and / to the key filter. */
function useShortcuts(go: Go): void {
  const [filterRequests, setFilterRequests] = useState(0);
  useLayoutEffect(() => {
    if (filterRequests > 0) document.getElementById("filter")?.focus();
  }, [filterRequests]);
  useLayoutEffect(() => {
    addEventListener("keydown", (event) => {
      const isTyping = (event.target as Element).matches("input, textarea, select, .editor");
      const page = event.key === "/" ? "Keys" : PAGES[Number(event.key) - 1];
      if (!page || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      go({ page });
      if (event.key === "/") setFilterRequests((count) => count + 1);
    });
  }, []);
}

function DatabasePicker({ place: { db }, go, info }: PageProps & { info: Fields }): JSX.Element | null {
  const configured = useLoad(async () => Number(asWords(await ask({ db: 0 }, "CONFIG", "GET", "databases"))[1]), []);
  const counts = keyCounts(info);
  const isCluster = info.cluster_enabled === "1";
  // Hosted servers refuse CONFIG, and most have Redis's sixteen.
  const first = Array(isCluster ? 1 : Math.min(16, configured.value || 16)).keys();
  const all = [...new Set([...first, ...counts.keys(), db])].sort((a, b) => a - b);
  const hasCounts = !isCluster && info.redis_version !== undefined;
  const labelOf = (each: number): string =>
    `db ${each}${hasCounts ? ` · ${counted(counts.get(each) ?? 0, "key")}` : ""}`;
  return isCluster && all.length === 1 ? null : (
    <Picker
      label="Database"
      value={String(db)}
      choices={all.map((each) => [String(each), labelOf(each)])}
      onPick={(picked) => go({ db: Number(picked), key: undefined, prefix: undefined })}
    />
  );
}

function NodePicker({ place, go, cluster }: PageProps & { cluster: Cluster }): JSX.Element {
  const nodes = cluster.nodes.toSorted((a, b) => a.address.localeCompare(b.address, "en", { numeric: true }));
  return (
    <Picker
      label="Node"
      value={place.node ?? HOME}
      choices={nodes.map(({ address, primaryId, state }) => [
        address === cluster.homeAddress ? HOME : address,
        `${address} · ${primaryId ? "replica" : "primary"}${state === "connected" ? "" : `, ${state}`}`,
      ])}
      onPick={(node) => go({ node: node || undefined })}
    />
  );
}

function productOf({ merzdb_version, valkey_version, redis_version }: Fields): string | undefined {
  if (merzdb_version) return `merzdb ${merzdb_version}`;
  return valkey_version ? `Valkey ${valkey_version}` : redis_version && `Redis ${redis_version}`;
}

/** A page that keeps its state and its work while another is shown. */
function Kept({ page, shown, children }: { page: Page; shown: Page; children: ComponentChildren }): JSX.Element {
  const wasShown = useRef(false);
  wasShown.current ||= page === shown;
  return (
    <div class="kept" data-page={page} hidden={page !== shown}>
      {wasShown.current && children}
    </div>
  );
}

function App(home: { address: string; db: number }): JSX.Element {
  const [place, go] = usePlace(home.db);
  const { page, db, node = HOME } = place;
  const address = node || home.address;
  const { samples, info, error } = useSamples(node, address);
  const cluster = useLoad(() => backend.call("cluster", {}), [], 2000);
  const props = { place, go };
  const scope = { db, node };
  useShortcuts(go);
  return (
    <>
      <header data-down={cluster.value?.isUp === false}>
        <h1>
          <img src="icon.svg" alt="" width={20} height={20} />
          merzdb
        </h1>
        <nav>
          {PAGES.map((each, i) => (
            <a
              key={each}
              href={hashOf({ ...place, page: each })}
              title={`Press ${i + 1}`}
              aria-current={each === page ? "page" : undefined}
            >
              {each}
            </a>
          ))}
        </nav>
        <span class="spacer" />
        <span class="server" data-healthy={error ? false : ((info && true) ?? "unknown")}>
          <code>{cluster.value ? "" : address}</code> <span class="muted">{productOf(info ?? {})}</span>
        </span>
        {cluster.value && <NodePicker {...props} cluster={cluster.value} />}
        <DatabasePicker {...props} info={info ?? { cluster_enabled: cluster.value ? "1" : "0" }} />
      </header>
      <Outcome error={error} />
      <main>
        <Fragment key={db}>
          {page === "Keys" && <Keys {...props} />}
          {page === "Layout" && <Layout info={info} address={address} cluster={cluster} />}
          {page === "Indexes" && <Indexes {...props} />}
          <Kept page="Memory" shown={page}>
            <Memory {...props} />
          </Kept>
          <Fragment key={node}>
            {page === "Overview" && <Overview scope={scope} samples={samples} info={info} />}
            {page === "Clients" && <Clients scope={scope} />}
            {page === "Hot keys" && <HotKeys scope={scope} go={go} />}
            <Kept page="Command" shown={page}>
              <CommandBox scope={scope} isShown={page === "Command"} />
            </Kept>
            <Kept page="Live" shown={page}>
              <Live scope={scope} isShown={page === "Live"} />
            </Kept>
          </Fragment>
        </Fragment>
      </main>
    </>
  );
}

export function start(transport: Transport, parent: HTMLElement = document.body): void {
  connectThrough(transport);
  backend.call("target", {}).then(
    (home) => render(<App {...home} />, parent),
    (error: Error) => render(<Outcome error={error.message} />, parent),
  );
}
