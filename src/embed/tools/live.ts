// What tests do to a running instance, loaded as one file on first use.
export { moveDate, restoreDate, untilQuiet } from "./date.ts";
export { Faults } from "./faults.ts";
export { Recorder } from "./recording.ts";
