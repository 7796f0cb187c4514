// NODE_OPTIONS loads this into each Node process that a test starts, such as a worker of the app.
import { followTest } from "./redirect.ts";

followTest();
