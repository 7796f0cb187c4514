import { Fragment, type JSX, render } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Fields, keyCounts, parseInfo } from "../../client/info.ts";
import type { Bytes } from "../../client/text.ts";
import { asList, call, send } from "./api.ts";
import { Clients } from "./clients.tsx";
import { CommandBox } from "./command-box.tsx";
import { counted } from "./display.ts";
import { useLoad } from "./hooks.ts";
import { Keys } from "./keys.tsx";
import { Layout } from "./layout.tsx";
import { Memory } from "./memory.tsx";
import { Overview } from "./overview.tsx";
import { type Sample, withSample } from "./samples.ts";
import { Outcome } from "./widgets.tsx";

const PAGES = ["Overview", "Keys", "Memory", "Clients", "Layout", "Command"] as const;
type Page = (typeof PAGES)[number];

const hashOf = (page: Page): string => `#${page.toLowerCase()}`;
const currentPage = (): Page => PAGES.find((page) => hashOf(page) === location.hash) ?? "Overview";

/** The page that the address names. A digit goes to a page, and / to the key filter. */
function usePage(): Page {
  const [page, setPage] = useState(currentPage);
  const [filterRequests, setFilterRequests] = useState(0);
  useLayoutEffect(() => {
    if (filterRequests > 0) document.getElementById("filter")?.focus();
  }, [filterRequests]);
  useEffect(() => {
    setPage(currentPage());
    addEventListener("hashchange", () => setPage(currentPage()));
    addEventListener("keydown", (event) => {
      if (
        event.ctrlKey ||
        event.metaKey ||
        event.altKey ||
        (event.target as Element).matches("input, textarea, select")
      )
        return;
      const wanted = event.key === "/" ? "Keys" : PAGES[Number(event.key) - 1];
      if (!wanted) return;
      event.preventDefault();
      location.hash = hashOf(wanted);
      setPage(wanted);
      if (event.key === "/") setFilterRequests((count) => count + 1);
    });
  }, []);
  return page;
}

function DatabasePicker({ db, info, onPick }: { db: number; info: Fields; onPick(db: number): void }): JSX.Element {
  const configured = useLoad(async () => Number(asList((await send(db, ["CONFIG", "GET", "databases"]))[0])[1]), []);
  const counts = keyCounts(info);
  // Hosted servers refuse CONFIG, and most have Redis's sixteen.
  const first = Array(info.cluster_enabled === "1" ? 1 : Math.min(16, configured.value || 16)).keys();
  const choices = [...new Set([...first, ...counts.keys(), db])].sort((a, b) => a - b);
  return (
    <select aria-label="Database" value={db} onChange={(event) => onPick(Number(event.currentTarget.value))}>
      {choices.map((each) => (
        <option key={each} value={each}>
          db {each} · {counted(counts.get(each) ?? 0, "key")}
        </option>
      ))}
    </select>
  );
}

function App({ address, db: firstDb }: { address: string; db: number }): JSX.Element {
  const page = usePage();
  const [{ db, selected }, setPlace] = useState<{ db: number; selected?: Bytes }>({ db: firstDb });
  const history = useRef<Sample[]>([]);
  const sample = async (): Promise<Sample[]> => {
    const { info, pingMs } = await call("sample", {});
    history.current = withSample(history.current, parseInfo(info), pingMs, Date.now() / 1000);
    return history.current;
  };
  const { value: samples = [], error } = useLoad(sample, [], 1000);
  const info = samples.at(-1)?.info ?? {};
  const totalKeys = keyCounts(info).get(db) ?? 0;
  const openKey = (key: Bytes | undefined): void => {
    setPlace({ db, selected: key });
    location.hash = hashOf("Keys");
  };
  const product = info.merzdb_version
    ? `merzdb ${info.merzdb_version}`
    : info.valkey_version
      ? `Valkey ${info.valkey_version}`
      : info.redis_version && `Redis ${info.redis_version}`;
  return (
    <>
      <header>
        <h1>
          <img src="icon.svg" alt="" width={20} height={20} />
          merzdb
        </h1>
        <nav>
          {PAGES.map((each, i) => (
            <a
              key={each}
              href={hashOf(each)}
              title={`Press ${i + 1}`}
              aria-current={each === page ? "page" : undefined}
            >
              {each}
            </a>
          ))}
        </nav>
        <span class="spacer" />
        <span class="server" data-healthy={!error}>
          <code>{address}</code> <span class="muted">{product}</span>
        </span>
        <DatabasePicker db={db} info={info} onPick={(picked) => setPlace({ db: picked })} />
      </header>
      <Outcome error={error} />
      <main>
        <Fragment key={db}>
          {page === "Overview" && <Overview db={db} samples={samples} />}
          {page === "Keys" && <Keys db={db} totalKeys={totalKeys} selected={selected} onSelect={openKey} />}
          {page === "Memory" && <Memory db={db} totalKeys={totalKeys} onOpenKey={openKey} />}
          {page === "Clients" && <Clients db={db} />}
          {page === "Layout" && <Layout db={db} info={info} address={address} />}
          <CommandBox db={db} address={address} isShown={page === "Command"} />
        </Fragment>
      </main>
    </>
  );
}

call("target", {}).then(
  (target) => render(<App {...target} />, document.body),
  (error: Error) => render(<Outcome error={error.message} />, document.body),
);
