// What the engine uses of Node's modules, where a browser can do the same. The build makes all the rest throw.
import { buf } from "crc-32";

export { basename, dirname, join, resolve } from "pathe";

export const crc32 = (data: Uint8Array | string, seed = 0): number =>
  buf(typeof data === "string" ? Buffer.from(data) : data, seed) >>> 0;

export function isIP(text: string): 0 | 4 | 6 {
  const host = text.includes(":") ? `[${text}]` : text;
  if (!/^[\da-f:.]+$/i.test(text) || !URL.canParse(`http://${host}`)) return 0;
  if (host !== text) return 6;
  return /^(\d+\.){3}\d+$/.test(text) && new URL(`http://${host}`).hostname === text ? 4 : 0;
}

export const { setInterval, clearInterval } = globalThis;

export const randomUUID = (): string => crypto.randomUUID();

export const tmpdir = (): string => "/";

/** For the build. It can be called, constructed or extended, and throws only when that runs. */
export function unavailable(name: string): () => never {
  return function refuse() {
    throw new Error(`This is not available in a browser: it needs ${name}`);
  };
}

export const unavailableModule = (name: string): object => new Proxy({}, { get: () => unavailable(name) });
