/** The reads that both a pass and an admission call can make. */

import type { Host, KindInfo } from "./host.ts";
import type { Kind } from "./kind.ts";
import type { Named } from "./objects.ts";

export interface Call<Config> {
  host: Host;
  config: Config;
  now: Date;
}

/** The host remembers each read, empty answers included, and calls again when one changes. */
export class Reader<Config> {
  protected readonly host: Host;
  readonly config: Config;
  readonly now: Date;

  constructor({ host, config, now }: Call<Config>) {
    this.host = host;
    this.config = config;
    this.now = now;
  }

  /** Reads one object, by default in the subject's namespace. */
  get<T extends Named>(kind: Kind<T>, name: string, namespace?: string): T | undefined {
    const text = this.host.get({ apiVersion: kind.apiVersion, kind: kind.kind, namespace, name });
    return text === undefined ? undefined : kind.read(JSON.parse(text));
  }

  /** Lists objects, by default in every namespace. Selectors are spelt as for kubectl. */
  find<T extends Named>(
    kind: Kind<T>,
    where: { namespace?: string; selector?: string; fields?: string } = {},
  ): T[] {
    const selector = [kind.limits.selector, where.selector].filter(Boolean).join() || undefined;
    const { group, version } = kind;
    const query = { group, version, kind: kind.kind, namespace: where.namespace, selector };
    return this.host.find(query, where.fields).map((text) => kind.read(JSON.parse(text)));
  }

  describe(group: string, kind: string): KindInfo {
    return this.host.describe(group, kind);
  }

  /** Lists the groups that serve a kind of this name. */
  served(kind: string): KindInfo[] {
    return this.host.served(kind);
  }
}
