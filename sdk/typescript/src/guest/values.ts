/** The bindings abort on a value of the wrong type, so what the author gave is checked here. */

import type { Reference } from "../objects.ts";

export function text(value: unknown): string {
  if (typeof value !== "string") throw new TypeError(`expected a string, not ${typeof value}`);
  return value;
}

export function optional(value: unknown): string | null {
  return value === undefined || value === null ? null : text(value);
}

export function u32(value: number): number {
  if (value !== value >>> 0) throw new RangeError(`${value} is not a whole number in range`);
  return value;
}

export function u64(value: number): bigint {
  return BigInt(Math.max(0, Math.ceil(value)));
}

export function pairs(map: Record<string, unknown>): string[][] {
  return Object.entries(map).map(([key, value]) => [key, String(value)]);
}

export function objectRef({ apiVersion, kind, namespace, name }: Reference) {
  const names = { namespace: optional(namespace), name: text(name) };
  return { apiVersion: text(apiVersion), kind: text(kind), ...names };
}
