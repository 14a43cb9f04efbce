/** What follows from a `sync` declaration: its grants, pruning, status and finalizer. */

import { type Condition, conditionsOf, setCondition } from "./conditions.ts";
import { Context } from "./context.ts";
import { UnknownKind } from "./errors.ts";
import type { Refusal } from "./host.ts";
import type { Endpoint, Grant, Kind } from "./kind.ts";
import { type Json, type KubeObject, type Named, plain } from "./objects.ts";
import type { Outcome } from "./outcome.ts";
import type { Call } from "./reader.ts";
import { Subject } from "./subject.ts";

export type Awaitable<T> = T | Promise<T>;
// biome-ignore lint/suspicious/noConfusingVoidType: a function that only applies returns nothing.
export type Children = KubeObject | Iterable<KubeObject> | undefined | void;

export interface Declaration {
  /** An object of one of these kinds is deleted once a pass leaves it out. */
  owns?: Kind<Named>[];
  reads?: Kind<Named>[];
  /** The JSON pointers within which the function edits its subject. */
  patches?: string[];
  writes?: Grant[];
  endpoints?: Endpoint[];
  fetches?: boolean;
  /** Calls again after this many milliseconds, even if nothing changes. */
  every?: number;
  /** Further keys of the manifest's entry in `reconciles`, such as `impersonate`. */
  options?: Record<string, unknown>;
}

const READY = "Ready";
/** The host and the SDK turn Ready False for these reasons, which a good pass outdates. */
const FAILURE_REASONS = ["PluginFailed", "WriteRefused"];

export class Controller<Config> {
  finalize?: (subject: Json, ctx: Context<Config>) => Awaitable<boolean>;
  private readonly owns: Kind<Named>[];

  constructor(
    readonly kind: Kind<Named>,
    readonly declared: Declaration,
    private readonly sync: (subject: Json, ctx: Context<Config>) => Awaitable<Children>,
  ) {
    this.owns = declared.owns ?? [];
  }

  kinds(): Kind<Named>[] {
    return [this.kind, ...this.grants().map((grant) => grant.kind)];
  }

  subjects() {
    return {
      ...this.kind.entry(),
      version: this.kind.version,
      finalizer: this.needsFinalizer(),
      failureCondition: this.kind.crd && READY,
      ...this.declared.options,
    };
  }

  grants(): Grant[] {
    const paths = [...(this.declared.patches ?? []), ...(this.kind.crd ? ["/status"] : [])];
    return [
      ...this.owns.map((kind) => kind.grant(["apply", "delete"])),
      ...(this.declared.writes ?? []),
      ...(paths.length > 0 ? [this.kind.grant(["patch"], paths)] : []),
    ];
  }

  async run(call: Call<Config>, json: KubeObject, leaving: boolean, refusals: Refusal[]) {
    const object: KubeObject = this.kind.read(json, !leaving);
    const subject = new Subject(object, this.kinds());
    const ctx = new Context(call, subject, refusals);
    const { outcome } = ctx;
    if (this.kind.crd && object.status.conditions) {
      object.status.conditions = conditionsOf(object).filter((it) => !isFailure(it));
    }
    if (!leaving) {
      await this.reconcile(subject, ctx);
    } else if (await this.isFinalized(object, ctx)) {
      this.prune(subject, ctx, Boolean(object.metadata.deletionTimestamp));
      outcome.finalizer = "release";
    }
    subject.isClosed = true;
    if (outcome.lateWrite) throw outcome.lateWrite;
    if (this.kind.crd && !subject.hasSaved) reportRefusals(subject, refusals, outcome, call.now);
    const edited = subject.edited(call.now);
    if (this.kind.crd && !leaving) {
      edited.status = { ...edited.status, observedGeneration: object.metadata.generation };
    }
    outcome.steps = [...outcome.steps, subject.store(edited)].filter((step) => step.length > 0);
    return outcome;
  }

  private async isFinalized(object: KubeObject, ctx: Context<Config>): Promise<boolean> {
    const isDone = !this.finalize || (await this.finalize(object, ctx));
    if (isDone === undefined) {
      throw new TypeError("a finalize function must return true once it is done, and else false");
    }
    return isDone;
  }

  /** Garbage collection misses what is elsewhere, and a subject that leaves its selector. */
  private needsFinalizer(): boolean {
    const isElsewhere = this.kind.namespaced && this.owns.some((kind) => kind.limits.namespaces);
    const mayLeave = Boolean(this.kind.limits.selector) && this.owns.length > 0;
    return Boolean(this.finalize) || isElsewhere || mayLeave;
  }

  private async reconcile(subject: Subject, ctx: Context<Config>) {
    const children = (await this.sync(subject.object, ctx)) ?? [];
    for (const child of "apiVersion" in children ? [children] : children) ctx.apply(child);
    if (this.declared.every) ctx.after(this.declared.every);
    const kept = this.prune(subject, ctx, false);
    if (!this.needsFinalizer()) return;
    const made = [...ctx.outcome.actions("apply"), ...ctx.outcome.actions("create")];
    const isHeld = [...made.map((it) => it.object), ...kept].some(
      (child) => this.kind.limits.selector || subject.ownershipOf(child) === "tracked",
    );
    ctx.outcome.finalizer = this.finalize || isHeld ? "hold" : "release";
  }

  /** Deletes, in a step of its own, what the pass has not named. Returns what it has named. */
  private prune(subject: Subject, ctx: Context<Config>, spareDependents: boolean): Named[] {
    ctx.nextStep();
    const kept = [];
    for (const child of this.owns.flatMap((kind) => ownedIfServed(ctx, kind))) {
      const isSpared = spareDependents && subject.ownershipOf(child) === "dependent";
      if (subject.wanted.has(subject.keyOf(child))) kept.push(child);
      else if (!child.metadata.deletionTimestamp && !isSpared) ctx.delete(child);
    }
    subject.isClosed = true;
    return kept;
  }
}

/** An optional kind that is not installed has no objects. */
function ownedIfServed(ctx: Context, kind: Kind<Named>): Named[] {
  try {
    return ctx.owned(kind);
  } catch (error) {
    if (error instanceof UnknownKind) return [];
    throw error;
  }
}

function isFailure({ type, reason }: Condition): boolean {
  return type === READY && FAILURE_REASONS.includes(reason);
}

/** A refusal keeps the last step from setting the status, so the first step reports it. */
function reportRefusals(subject: Subject, refusals: Refusal[], outcome: Outcome, now: Date) {
  const { kind, metadata } = subject.stored;
  const refusal = refusals.find(
    ({ target }) => target.kind !== kind || target.name !== metadata.name,
  );
  if (!refusal) return;
  const { target, reason } = refusal;
  const message = `${target.kind} ${target.name}: ${reason}: ${refusal.message}`;
  const condition = { type: READY, status: "False", reason: "WriteRefused", message } as const;
  const edited = plain(subject.stored);
  setCondition(edited, subject.stored, condition, now);
  outcome.steps[0]?.push(...subject.store(edited));
}
