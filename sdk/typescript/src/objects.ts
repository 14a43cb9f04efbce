/** Kubernetes objects, as plain JSON. */

// biome-ignore lint/suspicious/noExplicitAny: a kind with no schema may have any fields.
export type Json = any;

export interface Metadata {
  name: string;
  namespace?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  uid?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  [field: string]: Json;
}

/** What every object has. */
export interface Named {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
}

export interface KubeObject extends Named {
  [field: string]: Json;
}

export interface Reference {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
}

export function reference({ apiVersion, kind, metadata }: Named): Reference {
  return { apiVersion, kind, namespace: metadata.namespace || undefined, name: metadata.name };
}

export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}

export function groupKind({ apiVersion, kind }: Pick<Named, "apiVersion" | "kind">): string {
  return `${kind}.${groupOf(apiVersion)}`;
}

/** Returns a copy that is plain JSON. */
export function plain(value: unknown): Json {
  const text = JSON.stringify(value);
  // A replacer is slow, and what it looks for has become null.
  if (text.includes("null")) JSON.stringify(value, refuseNonFinite);
  return JSON.parse(text);
}

/** In a patch, the null that JSON makes of NaN or of an invalid date would remove the field. */
function refuseNonFinite(this: Json, key: string, value: unknown): unknown {
  const given = this[key];
  if ((typeof given === "number" || given instanceof Date) && !Number.isFinite(+given)) {
    throw new RangeError(`\`${key}\` is ${given}, which is not JSON`);
  }
  return value;
}
