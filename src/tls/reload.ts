import type { Engine } from "../engine/engine.ts";
import type { Timer } from "../engine/host.ts";
import { outgoingTlsOptions, serverTlsOptions } from "./options.ts";
import { autoReloadSeconds, certFile, clientCertFile } from "./settings.ts";

/** Takes renewed certificates into use, as setting tls-cert-file again would. */
export function reloadTlsFiles({ config, host, scheduler }: Engine): void {
  let timer: Timer | undefined;
  let loaded = "";
  const reload = (): void => {
    try {
      const found = JSON.stringify([
        serverTlsOptions(config),
        config.get(clientCertFile) && outgoingTlsOptions(config),
      ]);
      if (found !== loaded) config.set(certFile, config.get(certFile));
      loaded = found;
    } catch (error) {
      host.log("warning", `Keeping the certificates in use: ${(error as Error).message}`);
    }
  };
  config.watch(autoReloadSeconds, (seconds) => {
    timer?.cancel();
    timer = seconds > 0 ? scheduler.every(seconds * 1000, () => config.get(certFile) && reload()) : undefined;
  });
}
