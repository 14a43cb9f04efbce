/** Differences between JSON values. As in Kubernetes, null and absent are the same. */

import type { Json } from "./objects.ts";

type Fields = Record<string, Json>;

export function isMap(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A key such as `constructor` is the user's text, and must not find what objects inherit. */
function own(fields: Fields, key: string): Json {
  return Object.hasOwn(fields, key) ? fields[key] : undefined;
}

/** Returns the RFC 7386 patch that turns `before` into `after`, if they differ. */
export function mergeDiff(before: Fields, after: Fields): Fields | undefined {
  const changes = Object.keys({ ...before, ...after }).flatMap((key) => {
    const [old, now] = [own(before, key) ?? null, own(after, key) ?? null];
    if (!isMap(old) || !isMap(now)) return jsonPatch(old, now).length > 0 ? [[key, now]] : [];
    const inner = mergeDiff(old, now);
    return inner ? [[key, inner]] : [];
  });
  return changes.length > 0 ? Object.fromEntries(changes) : undefined;
}

export function merged(target: Json, patch: Json): Json {
  if (!isMap(patch) || !isMap(target)) return patch;
  const changes = Object.keys(patch).map((key) => [key, merged(own(target, key), patch[key])]);
  const entries = Object.entries({ ...target, ...Object.fromEntries(changes) });
  return Object.fromEntries(entries.filter(([key]) => own(patch, key) !== null));
}

/** Returns the RFC 6902 operations that turn `before` into `after`. */
export function jsonPatch(before: Json, after: Json, path = ""): Fields[] {
  if (isMap(before) && isMap(after)) {
    return Object.keys({ ...before, ...after }).flatMap((key) => {
      const at = `${path}/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`;
      if (!Object.hasOwn(after, key)) return [{ op: "remove", path: at }];
      if (!Object.hasOwn(before, key)) return [{ op: "add", path: at, value: after[key] }];
      return jsonPatch(before[key], after[key], at);
    });
  }
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length) {
    return before.flatMap((item, index) => jsonPatch(item, after[index], `${path}/${index}`));
  }
  return before === after ? [] : [{ op: "replace", path, value: after }];
}
