/** The conditions in an object's status. */

import type { KubeObject } from "./objects.ts";

export interface Condition {
  type: string;
  status: "True" | "False" | "Unknown";
  reason: string;
  message: string;
  lastTransitionTime?: string;
  observedGeneration?: number;
}

// The API server refuses a message of more than 32,768 bytes, and a character takes up to four.
const MAX_MESSAGE_LENGTH = 8192;
/** This is the pattern of `metav1.Condition`. */
export const REASON = /^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$/;
const TEXT = { type: "string" };
export const GENERATION_SCHEMA = { type: "integer", format: "int64" };
export const CONDITIONS_SCHEMA = {
  type: "array",
  "x-kubernetes-list-type": "map",
  "x-kubernetes-list-map-keys": ["type"],
  items: {
    type: "object",
    required: ["type", "status"],
    properties: {
      ...{ type: TEXT, status: TEXT, reason: TEXT, message: TEXT },
      lastTransitionTime: { type: "string", format: "date-time" },
      observedGeneration: GENERATION_SCHEMA,
    },
  },
};

export function conditionsOf(target: KubeObject): Condition[] {
  return target.status?.conditions ?? [];
}

/** Sets a condition in `target`. Its time stays as in `stored` unless its status has changed. */
export function setCondition(target: KubeObject, stored: KubeObject, wanted: Condition, now: Date) {
  const old = conditionsOf(stored).find((it) => it.type === wanted.type);
  const since = old?.status === wanted.status ? old.lastTransitionTime : undefined;
  const { generation } = target.metadata;
  const condition = {
    ...old,
    ...wanted,
    message: [...wanted.message].slice(0, MAX_MESSAGE_LENGTH).join(""),
    lastTransitionTime: since ?? now.toISOString().replace(/\.\d+/, ""),
    ...(generation === undefined ? {} : { observedGeneration: generation }),
  };
  const byType = new Map([...conditionsOf(target), condition].map((it) => [it.type, it]));
  target.status = { ...target.status, conditions: [...byType.values()] };
}
