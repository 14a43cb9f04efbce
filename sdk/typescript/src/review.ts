/** One admission call, which collects the verdict. */

import type { Awaitable } from "./controller.ts";
import type { Kind } from "./kind.ts";
import type { Json, KubeObject, Named } from "./objects.ts";
import { type Call, Reader } from "./reader.ts";
import { selects } from "./selector.ts";

export type Operation = "CREATE" | "UPDATE" | "DELETE";

/** The `request` member of an AdmissionReview. */
export interface AdmissionRequest {
  kind: { group?: string; kind: string };
  operation: Operation;
  namespace?: string;
  name?: string;
  object?: KubeObject | null;
  oldObject?: KubeObject | null;
  userInfo: { username?: string; groups?: string[] };
  dryRun?: boolean;
}

export interface Violation {
  rule: string;
  severity: "deny" | "warn" | "audit";
  message: string;
  reason?: string;
  field?: string;
}

export class Verdict {
  violations: Violation[] = [];
  auditAnnotations: Record<string, string> = {};
  patch: Json[] = [];

  get allowed(): boolean {
    return this.violations.every((violation) => violation.severity !== "deny");
  }
}

/** The request is allowed unless a function denies it. */
export class Review<Config = unknown> extends Reader<Config> {
  constructor(
    call: Call<Config>,
    readonly request: AdmissionRequest,
    private readonly rule: string,
    private readonly verdict: Verdict,
  ) {
    super(call);
  }

  /** Rejects the request. The call goes on, so one verdict can name every fault. */
  deny(message: string, details: Pick<Violation, "field" | "reason"> = {}): void {
    this.verdict.violations.push({ rule: this.rule, severity: "deny", message, ...details });
  }

  warn(message: string): void {
    this.verdict.violations.push({ rule: this.rule, severity: "warn", message });
  }

  audit(message: string): void {
    this.verdict.violations.push({ rule: this.rule, severity: "audit", message });
  }

  /** Adds to the request's entry in the API server's audit log. */
  annotate(key: string, value: string): void {
    this.verdict.auditAnnotations[key] = value;
  }
}

export interface RuleDeclaration {
  /** What its violations are reported under. By default it is the plugin's name. */
  name?: string;
  operations?: Operation[];
  reads?: Kind<Named>[];
  /** Further keys of the manifest's entry in `admits`, such as `failurePolicy`. */
  options?: Record<string, unknown>;
}

/** A `validate` declaration, or with `paths` a `mutate` one. */
export interface Rule<Config> extends RuleDeclaration {
  kind: Kind<Named>;
  operations: Operation[];
  paths?: string[];
  judge: (object: Json, review: Review<Config>) => Awaitable<void>;
}

export function admits<Config>({ kind, operations, paths, options }: Rule<Config>) {
  const { group, plural, version, limits } = kind;
  const what = { group, resources: [plural], versions: [version], selector: limits.selector };
  return { ...what, operations, mutates: Boolean(paths), ...options };
}

/** The host calls for a request that any one rule matches, so each looks again. */
export function matches<Config>({ kind, operations }: Rule<Config>, request: AdmissionRequest) {
  const { namespaces = ["*"], names, selector } = kind.limits;
  return (
    (request.kind.group ?? "") === kind.group &&
    request.kind.kind === kind.kind &&
    operations.includes(request.operation) &&
    (namespaces.includes("*") || namespaces.includes(request.namespace ?? "")) &&
    (names?.includes(request.name ?? "") ?? true) &&
    [request.object, request.oldObject].some((it) => it && selects(selector, it.metadata.labels))
  );
}
