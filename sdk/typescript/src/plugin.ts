/** A plugin's declarations, the manifest that follows from them, and the calls that reach them. */

import type * as z from "zod/v4/core";
import type { Context } from "./context.ts";
import { type Awaitable, type Children, Controller, type Declaration } from "./controller.ts";
import { Invalid } from "./errors.ts";
import type { Refusal } from "./host.ts";
import type { Kind } from "./kind.ts";
import { groupKind, type Json, type KubeObject, type Named, plain } from "./objects.ts";
import { jsonPatch, mergeDiff, merged } from "./patch.ts";
import type { Call } from "./reader.ts";
import type { AdmissionRequest, Rule, RuleDeclaration } from "./review.ts";
import { admits, matches, Review, Verdict } from "./review.ts";
import { parse } from "./schema.ts";

type Judge<T, Config> = (object: T, review: Review<Config>) => Awaitable<void>;

/** Makes what `src/app.ts` exports by default. `config` reads its `config` in trimtab.yaml. */
export function plugin<Config = undefined>(
  name: string,
  version: string,
  config?: z.$ZodType<Config>,
): Plugin<Config> {
  return new Plugin(name, version, config);
}

export class Plugin<Config = unknown> {
  private readonly controllers = new Map<string, Controller<Config>>();
  private readonly rules: Rule<Config>[] = [];
  private editManifest?: (config: Config, manifest: Json) => void;

  constructor(
    readonly name: string,
    readonly version: string,
    private readonly configSchema?: z.$ZodType<Config>,
  ) {}

  /** Declares the function that returns or applies the children of each subject. */
  sync<T extends Named>(
    kind: Kind<T>,
    declared: Declaration,
    sync: (subject: T, ctx: Context<Config>) => Awaitable<Children>,
  ): this {
    if (this.controllers.has(groupKind(kind))) {
      throw new Error(`${kind.kind} has a sync function already`);
    }
    this.controllers.set(groupKind(kind), new Controller(kind, declared, sync));
    return this;
  }

  /**
   * Declares the function that cleans up after a subject, and returns true when it is done. The
   * subject goes once the writes of that pass have succeeded.
   */
  finalize<T extends Named>(
    kind: Kind<T>,
    finalize: (subject: T, ctx: Context<Config>) => Awaitable<boolean>,
  ): this {
    this.controllerOf(kind).finalize = finalize;
    return this;
  }

  /** Declares a function that judges objects, after any of this plugin's mutations. */
  validate<T extends Named>(kind: Kind<T>, declared: RuleDeclaration, judge: Judge<T, Config>) {
    this.rules.push({ operations: ["CREATE", "UPDATE"], ...declared, kind, judge });
    return this;
  }

  /** Declares a function that edits objects under admission, within the JSON pointers in `paths`. */
  mutate<T extends Named>(
    kind: Kind<T>,
    declared: RuleDeclaration & { paths: string[] },
    judge: Judge<T, Config>,
  ): this {
    this.rules.push({ operations: ["CREATE"], ...declared, kind, judge });
    return this;
  }

  /** Declares a function that may edit the manifest, or throw `Invalid` at the config. */
  onConfigure(edit: (config: Config, manifest: Json) => void): this {
    this.editManifest = edit;
    return this;
  }

  configure(settings: object): { config: Config; manifest: Json } {
    if (!this.configSchema && Object.keys(settings).length > 0) {
      throw new Invalid("config: this plugin takes none");
    }
    const config = (this.configSchema && parse(this.configSchema, settings, "config")) as Config;
    const manifest = this.manifest();
    this.editManifest?.(config, manifest);
    return { config, manifest };
  }

  reconcile(call: Call<Config>, subject: KubeObject, leaving: boolean, refusals: Refusal[]) {
    return this.controllerOf(subject).run(call, subject, leaving, refusals);
  }

  async admit(call: Call<Config>, request: AdmissionRequest): Promise<Verdict> {
    const verdict = new Verdict();
    let current = request.object ?? request.oldObject;
    for (const rule of this.rules.toSorted((a, b) => Number(!a.paths) - Number(!b.paths))) {
      if (!matches(rule, { ...request, object: current })) continue;
      const typed = rule.kind.read(plain(current));
      const before = plain(typed);
      const review = new Review(call, request, rule.name ?? this.name, verdict);
      // An arrow function may return the value of an assignment, so only a validator is held to this.
      if (typeof (await rule.judge(typed, review)) === "boolean" && !rule.paths) {
        throw new TypeError("a validate function must return nothing: call `review.deny`");
      }
      if (rule.paths) current = merged(current, mergeDiff(before, plain(typed)) ?? {});
    }
    verdict.patch = request.object ? jsonPatch(request.object, current) : [];
    return verdict;
  }

  private controllerOf(kind: Pick<Named, "apiVersion" | "kind">): Controller<Config> {
    const controller = this.controllers.get(groupKind(kind));
    if (!controller) throw new Error(`declare the sync function of ${kind.kind} first`);
    return controller;
  }

  private manifest() {
    const controllers = [...this.controllers.values()];
    const declared = controllers.map((controller) => controller.declared);
    const reads = [...declared, ...this.rules].flatMap((it) => it.reads ?? []);
    const writes = [
      ...controllers.flatMap((controller) => controller.grants()),
      ...this.rules.flatMap(({ kind, paths }) => (paths ? [kind.grant(["mutate"], paths)] : [])),
    ];
    const kinds = [...controllers.flatMap((it) => it.kinds()), ...this.rules.map((it) => it.kind)];
    return {
      ...{ manifestVersion: 1, name: this.name, version: this.version },
      reconciles: controllers.map((controller) => controller.subjects()),
      admits: this.rules.map(admits),
      reads: [...new Set(reads)].map((kind) => kind.entry()),
      writes: writes.map(({ kind, verbs, paths }) => ({ ...kind.entry(), verbs, paths })),
      endpoints: [...new Set(declared.flatMap((it) => it.endpoints ?? []))],
      crds: [...new Set([...kinds, ...reads].flatMap((kind) => kind.crd ?? []))],
      fetches: declared.some((it) => it.fetches),
    };
  }
}
