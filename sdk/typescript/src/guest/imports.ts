/** The contract's imports, as the SDK's `Host`. */

import cluster from "trimtab:plugin/cluster@0.1.1";
import endpoints from "trimtab:plugin/endpoints@0.1.1";
import queries from "trimtab:plugin/queries@0.1.1";
import sources from "trimtab:plugin/sources@0.1.1";
import { Denied, InvalidQuery, Unavailable, UnknownKind } from "../errors.ts";
import { type Host, Response } from "../host.ts";
import type { Json } from "../objects.ts";
import { objectRef, optional, text, u64 } from "./values.ts";

const ERRORS: Record<string, typeof Denied> = {
  denied: Denied,
  "unknown-kind": UnknownKind,
  "invalid-query": InvalidQuery,
  invalid: InvalidQuery,
};

function read<T>(what: string, ask: () => T): T {
  try {
    return ask();
  } catch (error) {
    const { tag, val } = (error as Json).payload ?? error;
    if (!tag) throw error;
    const why = val ?? (tag === "unknown-kind" ? "it is not served" : "it is being fetched");
    throw new (ERRORS[tag] ?? Unavailable)(`cannot read ${what}: ${why}`);
  }
}

function response({ status, body, headers }: Json): Response {
  return new Response(status, body, Object.fromEntries(headers));
}

export const host: Host = {
  get: (target) => read(target.kind, () => cluster.get(objectRef(target)) ?? undefined),
  find(given, fields) {
    const query = { ...given, namespace: optional(given.namespace) };
    return read(query.kind, () =>
      fields ? queries.find(query, text(fields)) : cluster.find(query),
    );
  },
  owned: (group, kind) => read(kind, () => cluster.owned(group, kind)),
  compare: (wanted) => read("the object", () => cluster.compare(text(wanted))),
  describe: (group, kind) => read(kind, () => cluster.describe(text(group), text(kind))),
  served: (kind) => read(kind, () => cluster.served(text(kind))),
  fetch: (url, digest, interval) =>
    read(url, () =>
      sources.fetch({ url: text(url), digest: optional(digest), intervalMs: u64(interval) }),
    ),
  httpGet: (endpoint, path, maxAge) =>
    response(read(endpoint, () => endpoints.get(endpoint, text(path), u64(maxAge)))),
  responseTo(name) {
    const answer = endpoints.responseTo(text(name));
    return answer ? response(answer) : undefined;
  },
};
