/** An export must answer before it returns, so promises run on a queue that it can empty. */

// The library looks up `setTimeout` as it loads.
import "./refused.ts";
import QueuedPromise from "promise-polyfill";

const jobs: (() => void)[] = [];
const queueMicrotask = (job: () => void) => void jobs.push(job);
QueuedPromise._immediateFn = queueMicrotask;
Object.assign(globalThis, { Promise: QueuedPromise, queueMicrotask });

export function wait<T>(promise: Promise<T>): T {
  let result = (): T => {
    throw new Error("it awaits a promise that never settles");
  };
  promise.then(
    (value) => {
      result = () => value;
    },
    (error) => {
      result = () => {
        throw error;
      };
    },
  );
  while (jobs.length > 0) jobs.shift()?.();
  return result();
}
