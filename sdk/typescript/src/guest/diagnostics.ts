/** What the author hears of: errors, log lines and draws on predictable randomness. */

import log from "trimtab:plugin/log@0.1.1";
import { Invalid } from "../errors.ts";
import { authorsStack, type Lines, located } from "./stack.js";

export type Level = "debug" | "info" | "warn" | "error";

const PREDICTABLE =
  "randomness in a plugin is predictable, and the same in every call. Never make a secret from " +
  "it: use `ctx.generate`, and the host makes one that the plugin never sees";

/** Lines wait here while the build runs the author's module, when there is no host yet. */
let pending: [Level, () => string][] | undefined = [];
let hasWarned = false;

export function write(level: Level, message: () => string): void {
  if (pending) pending.push([level, message]);
  else log.write(level, message());
}

export function connect(): void {
  const lines = pending ?? [];
  pending = undefined;
  for (const [level, message] of lines) write(level, message);
}

const authorsLines = () => (globalThis as { trimtabLines?: Lines }).trimtabLines ?? {};

export function describe(error: unknown): string {
  if (error instanceof Invalid) return error.message;
  if (!(error instanceof Error)) return `it threw ${JSON.stringify(error)}`;
  return located(String(error), error.stack ?? "", authorsLines());
}

export function warnOfRandomness(): void {
  if (hasWarned) return;
  hasWarned = true;
  const { stack = "" } = new Error();
  write("warn", () => [...authorsStack(stack, authorsLines()).slice(0, 1), PREDICTABLE].join(": "));
}

/** core-js draws for its internal names as it loads, which is no concern of the author's. */
export function forgetDraws(): void {
  hasWarned = false;
  pending = [];
}
