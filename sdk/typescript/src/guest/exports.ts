/** The component's exports. The build runs this, and every call starts from that memory. */

import { Invalid } from "../errors.ts";
import type { Refusal } from "../host.ts";
import { Plugin } from "../plugin.ts";
import * as convert from "./convert.ts";
import { connect, describe } from "./diagnostics.ts";
import { host } from "./imports.ts";
import { wait } from "./promises.ts";

interface Request {
  subject: string;
  leaving: boolean;
  nowUnixMs: bigint;
  refusals: Refusal[];
}

/** Throws what `failure` makes of an error, which the bindings take for the `result`'s error. */
function answering<T>(failure: (error: unknown) => unknown, answer: () => T): T {
  try {
    return answer();
  } catch (error) {
    throw failure(error);
  }
}

function passFailure(error: unknown) {
  return { tag: error instanceof Invalid ? "invalid" : "transient", val: describe(error) };
}

export function exportsOf(plugin: unknown) {
  if (!(plugin instanceof Plugin)) {
    throw new TypeError("src/app.ts must export by default what `plugin(...)` returns");
  }
  let config: unknown;
  const callAt = (unixMs: bigint) => ({ host, config, now: new Date(Number(unixMs)) });
  const configure = (settings: string) =>
    answering(describe, () => {
      connect();
      const configured = plugin.configure(JSON.parse(settings));
      config = configured.config;
      return JSON.stringify(configured.manifest);
    });
  const reconcile = ({ subject, leaving, nowUnixMs, refusals }: Request) =>
    answering(passFailure, () => {
      const pass = plugin.reconcile(callAt(nowUnixMs), JSON.parse(subject), leaving, refusals);
      const outcome = wait(pass);
      if (outcome.lateWrite) throw outcome.lateWrite;
      return convert.outcome(outcome);
    });
  const admit = (request: string, nowUnixMs: bigint) =>
    answering(describe, () => {
      return convert.verdict(wait(plugin.admit(callAt(nowUnixMs), JSON.parse(request))));
    });
  return { lifecycle: { configure }, reconciler: { reconcile }, admission: { admit } };
}
