/** What a call can ask of its host: trimtab in a component, or `./testing.ts` in a test. */

import type { Json, Reference } from "./objects.ts";

export type Standing = "absent" | "foreign" | "outdated" | "current";

export interface Query {
  group: string;
  version: string;
  kind: string;
  namespace?: string;
  selector?: string;
}

export interface KindInfo {
  group: string;
  versions: string[];
  plural: string;
  namespaced: boolean;
  statusVersions: string[];
}

/** A write that was refused in the previous pass over this subject. */
export interface Refusal {
  target: Reference;
  reason: string;
  message: string;
}

export interface Artifact {
  digest: string;
  blobs: { name: string; mediaType: string; content: Uint8Array }[];
}

export class Response {
  constructor(
    readonly status: number,
    readonly body = "",
    readonly headers: Record<string, string> = {},
  ) {}

  get ok(): boolean {
    return this.status >= 200 && this.status < 300;
  }

  json(): Json {
    return JSON.parse(this.body);
  }
}

export interface Host {
  get(target: Reference): string | undefined;
  find(query: Query, fields?: string): string[];
  owned(group: string, kind: string): string[];
  compare(wanted: string): Standing;
  describe(group: string, kind: string): KindInfo;
  served(kind: string): KindInfo[];
  fetch(url: string, digest: string | undefined, intervalMs: number): Artifact;
  httpGet(endpoint: string, path: string, maxAgeMs: number): Response;
  responseTo(name: string): Response | undefined;
}
