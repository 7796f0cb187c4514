// The console with the engine and the backend inside the page, so that it needs no server.
import { Backend } from "../console/backend.ts";
import { start } from "../console/page/app.tsx";
import type { Transport } from "../console/protocol.ts";
import { open } from "../index.ts";
import { keepBusy, loadSampleData } from "./sample-data.ts";

function directTransport(backend: Backend): Transport {
  return {
    call: (name, request, signal = new AbortController().signal) =>
      new Promise((resolve, reject) => {
        signal.addEventListener("abort", () => reject(signal.reason));
        backend[name](request as never, signal).then(resolve as () => void, reject);
      }),
    listen: (request, signal) => backend.listen(request, signal),
  };
}

const db = await open();
await loadSampleData(db);
keepBusy(db);
const dial = db.connectRaw.bind(db);
document.querySelector("body > .empty")?.remove();
start(
  directTransport(new Backend({ host: "this-tab", port: 0, db: 0, protocol: 2, dial })),
  document.querySelector("#app") as HTMLElement,
);
