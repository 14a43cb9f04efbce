/** An outcome and a verdict, as the contract's types. */

import actions from "trimtab:plugin/actions@0.1.1";
import endpoints from "trimtab:plugin/endpoints@0.1.1";
import type { Action, Generated, Outcome } from "../outcome.ts";
import type { Verdict } from "../review.ts";
import { objectRef, optional, pairs, text, u32, u64 } from "./values.ts";

export function outcome({ steps, finalizer, retry, afterMs, events, metrics, report }: Outcome) {
  const timer =
    afterMs === undefined ? { tag: "on-change" } : { tag: "after-ms", val: u64(afterMs) };
  return {
    steps: steps.map((step, index) => step.flatMap((it) => action(index, it))),
    finalizer,
    next: retry === undefined ? timer : { tag: "retry", val: String(retry) },
    events: events.map((it) => ({ ...it, reason: text(it.reason), message: String(it.message) })),
    metrics: metrics.map(({ name, labels, measure, value }) => {
      return { name: text(name), labels: pairs(labels), value: { tag: measure, val: +value } };
    }),
    report: optional(JSON.stringify(report)),
  };
}

/** Returns the action, or else stages it. */
function action(step: number, it: Action): object[] {
  const tagged = (val: object) => [{ tag: it.action, val }];
  switch (it.action) {
    case "apply":
    case "create":
      return tagged({ ...it, object: JSON.stringify(it.object) });
    case "merge-patch":
    case "json-patch":
      return tagged({ target: objectRef(it.target), body: JSON.stringify(it.body) });
    case "delete":
      return tagged({ target: objectRef(it.target), foreground: it.foreground });
    case "release":
      return tagged(objectRef(it.target));
    case "evict": {
      const grace = it.gracePeriodSeconds;
      actions.evict(step, objectRef(it.target), grace === undefined ? null : u32(grace));
      return [];
    }
    case "scale":
      actions.scale(step, objectRef(it.target), u32(it.replicas));
      return [];
    case "generate":
      actions.generate(step, objectRef(it.target), it.values.map(generated));
      return [];
    case "send": {
      const [method, path, headers] = [it.method.toLowerCase(), text(it.path), pairs(it.headers)];
      endpoints.send(step, { ...it, method, path, headers, body: optional(it.body) });
      return [];
    }
  }
}

function generated(value: Generated) {
  if (!("key" in value)) {
    return { tag: "key-pair", val: { ...value, algorithm: value.algorithm ?? "ed25519" } };
  }
  const { key, length = 32, alphabet } = value;
  return {
    tag: "text",
    val: { key: text(key), length: u32(length), alphabet: optional(alphabet) },
  };
}

export function verdict({ violations, auditAnnotations, patch }: Verdict) {
  return {
    violations: violations.map((it) => {
      const details = { reason: optional(it.reason), field: optional(it.field) };
      return { ...it, message: String(it.message), ...details };
    }),
    auditAnnotations: pairs(auditAnnotations),
    patch: patch.length > 0 ? JSON.stringify(patch) : null,
  };
}
