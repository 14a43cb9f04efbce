/** What a pass returns to the host. */

import type { Method } from "./kind.ts";
import type { Json, KubeObject, Reference } from "./objects.ts";

export type Ownership = "dependent" | "tracked" | "shared";

/** Random text under one key of a Secret, or a key pair in PEM under two. */
export type Generated =
  | { key: string; length?: number; alphabet?: string }
  | { privateKey: string; publicKey: string; algorithm?: "ed25519" | "ecdsa-p256" };

export interface Write {
  name: string;
  endpoint: string;
  method: Exclude<Method, "GET">;
  path: string;
  headers: Record<string, string>;
  body?: string;
}

export type Action =
  | { action: "apply"; object: KubeObject; ownership: Ownership; adopt: boolean; force: boolean }
  | { action: "create"; object: KubeObject; ownership?: Ownership; randomFields: string[] }
  | { action: "merge-patch"; target: Reference; body: Json }
  | { action: "json-patch"; target: Reference; body: Json }
  | { action: "delete"; target: Reference; foreground: boolean }
  | { action: "release"; target: Reference }
  | { action: "evict"; target: Reference; gracePeriodSeconds?: number }
  | { action: "scale"; target: Reference; replicas: number }
  | { action: "generate"; target: Reference; values: Generated[] }
  | ({ action: "send" } & Write);

export interface Metric {
  name: string;
  labels: Record<string, string>;
  measure: "add" | "set";
  value: number;
}

export class Outcome {
  steps: Action[][] = [[]];
  finalizer: "keep" | "hold" | "release" = "keep";
  afterMs?: number;
  retry?: string;
  events: { reason: string; message: string; warning: boolean }[] = [];
  metrics: Metric[] = [];
  report?: Json;
  /** A write came after the function had returned, so the pass must fail. */
  lateWrite?: Error;

  /** Returns the actions of one name, such as `apply` or `send`, in order. */
  actions<Name extends Action["action"]>(name: Name): Extract<Action, { action: Name }>[] {
    return this.steps.flat().filter((it) => it.action === name) as never;
  }
}
