import { start } from "./app.tsx";
import { httpTransport } from "./http-transport.ts";

start(httpTransport);
