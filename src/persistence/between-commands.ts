import type { Job } from "../engine/background.ts";
import type { Engine } from "../engine/engine.ts";

/** Steps a job in the background until it is done. */
export function finishJob(engine: Engine, job: Job): Promise<void> {
  return new Promise((resolve, reject) => {
    engine.background.run(() => {
      try {
        if (job()) return true;
        resolve();
      } catch (error) {
        reject(error);
      }
      return false;
    });
  });
}

/** Runs `action` when no command is under way: a long script lets the event loop turn, so a promise is not enough. */
export function betweenCommands(engine: Engine, action: () => void): Promise<void> {
  return finishJob(engine, () => {
    action();
    return false;
  });
}
