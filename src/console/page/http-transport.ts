import type { Transport } from "../protocol.ts";

const GONE = "The console has stopped. Start it again, and open its new address.";

async function post(name: string, request: object, signal?: AbortSignal): Promise<Response> {
  // `end` is sent as the page closes, and has to outlive it.
  const options = { method: "POST", body: JSON.stringify(request), signal, keepalive: name === "end" };
  const response = await fetch(`api/${name}`, options).catch(() => {
    throw new Error(GONE);
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const httpTransport: Transport = {
  call: async (name, request, signal) => (await post(name, request, signal)).json(),

  async *listen(request, signal) {
    const { body } = await post("listen", request, signal);
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = ""; ; ) {
      const chunk = await reader?.read().catch(() => undefined);
      if (chunk?.value === undefined) throw new Error(GONE);
      const lines = (rest + chunk.value).split("\n");
      rest = lines.pop() ?? "";
      for (const line of lines) yield JSON.parse(line);
    }
  },
};
