/** One pass over one subject, which collects the writes that the plugin wants. */

import { type Condition, REASON } from "./conditions.ts";
import type { Artifact, Refusal, Response, Standing } from "./host.ts";
import type { Endpoint, Kind } from "./kind.ts";
import { type Json, type KubeObject, type Named, plain, reference } from "./objects.ts";
import { type Action, type Generated, Outcome, type Ownership, type Write } from "./outcome.ts";
import { mergeDiff } from "./patch.ts";
import { type Call, Reader } from "./reader.ts";
import type { Subject } from "./subject.ts";

const FIVE_MINUTES = 300_000;

/** Any object. The second type lets one be written in place, with its own fields. */
type Wanted = Named | KubeObject;

/**
 * The host makes the writes after the function returns, so no read sees one of the same pass. If the
 * function throws, nothing is written. Durations are in milliseconds.
 */
export class Context<Config = unknown> extends Reader<Config> {
  readonly outcome = new Outcome();
  private readonly applied = new Map<string, KubeObject>();

  constructor(
    call: Call<Config>,
    private readonly subject: Subject,
    readonly refusals: Refusal[],
  ) {
    super(call);
  }

  /** Lists the objects of one kind that this plugin applied or created for this subject. */
  owned<T extends Named>(kind: Kind<T>): T[] {
    return this.host.owned(kind.group, kind.kind).map((text) => kind.read(JSON.parse(text)));
  }

  /** Says whether an object has landed as wanted. Its health means nothing until it has. */
  compare(wanted: Wanted): Standing {
    return this.host.compare(JSON.stringify(wanted));
  }

  /** Returns the live object, if it is as wanted. */
  landed(wanted: Wanted): KubeObject | undefined {
    const text = this.compare(wanted) === "current" && this.host.get(reference(wanted));
    return text ? JSON.parse(text) : undefined;
  }

  /** Reads an OCI artifact or a file. It throws `Unavailable` until the host has it. */
  fetch(url: string, options: { digest?: string; interval?: number } = {}): Artifact {
    return this.host.fetch(url, options.digest, options.interval ?? FIVE_MINUTES);
  }

  /** Returns a response of 2xx, 404 or 410, and calls again once that is `maxAge` old. */
  httpGet(endpoint: Endpoint, path: string, maxAge = FIVE_MINUTES): Response {
    return this.host.httpGet(endpoint.name, path, maxAge);
  }

  /** Returns the response to an earlier pass's `httpSend`. A restart loses it. */
  responseTo(name: string): Response | undefined {
    return this.host.responseTo(name);
  }

  /** Ends the step. What follows is written only if every earlier write succeeded. */
  nextStep(): void {
    if (this.outcome.steps.at(-1)?.length) this.outcome.steps.push([]);
  }

  /** Keeps an object as given, as returning it does. */
  apply(wanted: Wanted, options: { ownership?: Ownership; adopt?: boolean; force?: boolean } = {}) {
    const { ownership = this.subject.ownershipOf(wanted), adopt = false, force = true } = options;
    this.keep(wanted);
    const object = plain(wanted);
    const slot = `${this.outcome.steps.length} ${this.subject.keyOf(wanted)}`;
    const earlier = this.applied.get(slot);
    // Each would undo the other, in every pass.
    if (earlier && mergeDiff(earlier, object)) {
      const name = `${wanted.kind} ${wanted.metadata.name}`;
      throw new Error(`${name} is returned or applied twice, with different contents`);
    }
    this.applied.set(slot, object);
    this.act({ action: "apply", object, ownership, adopt, force });
  }

  /** Makes an object once. The host fills the JSON pointers in `randomFields`. */
  create(wanted: Wanted, { owned = true, randomFields = [] as string[] } = {}): void {
    const ownership = owned ? this.subject.ownershipOf(wanted) : undefined;
    this.keep(wanted);
    this.act({ action: "create", object: plain(wanted), ownership, randomFields });
  }

  /** Spares an object from pruning without applying it. */
  keep(target: Named): void {
    this.requireOpen();
    this.subject.wanted.add(this.subject.keyOf(target));
  }

  delete(target: Named, { foreground = false } = {}): void {
    this.keep(target);
    this.act({ action: "delete", target: reference(target), foreground });
  }

  /** Gives up ownership of an object, and leaves it in place. */
  release(target: Named): void {
    this.keep(target);
    this.act({ action: "release", target: reference(target) });
  }

  /** Sends what `change` does to an object other than the subject. */
  edit<T extends Named>(target: T, change: (target: T) => void): void {
    const before = plain(target);
    change(target);
    const body = mergeDiff(before, plain(target));
    if (body) this.patch(before, body);
  }

  /** Sends a merge patch, or a JSON patch if `body` is a list. */
  patch(target: Named, body: Json): void {
    const action = Array.isArray(body) ? "json-patch" : "merge-patch";
    this.act({ action, target: reference(target), body: plain(body) });
  }

  /** Evicts a Pod. While a budget forbids that, it is refused as `TooManyRequests`. */
  evict(pod: Named, options: { gracePeriodSeconds?: number } = {}): void {
    this.act({ action: "evict", target: reference(pod), ...options });
  }

  scale(target: Named, replicas: number): void {
    this.act({ action: "scale", target: reference(target), replicas });
  }

  /** Has the host add the values that a Secret lacks. The plugin never sees them. */
  generate(secret: Named, ...values: Generated[]): void {
    this.act({ action: "generate", target: reference(secret), values });
  }

  /**
   * Stages a write. A `body` that is no string is sent as JSON. Each pass that calls this sends it
   * again, so look first whether it is still needed.
   */
  httpSend(
    endpoint: Endpoint,
    method: Write["method"],
    path: string,
    body?: unknown,
    { name = `${method} ${path}`, headers = {} }: Partial<Pick<Write, "name" | "headers">> = {},
  ): void {
    const text =
      typeof body === "string" || body === undefined ? body : JSON.stringify(plain(body));
    this.act({ action: "send", name, endpoint: endpoint.name, method, path, headers, body: text });
  }

  /** Sets a condition of the subject. A `status` of null is Unknown, and "False" is False. */
  condition(
    type: string,
    status: boolean | null | Condition["status"],
    reason: string,
    message = "",
  ): void {
    const word = status === null ? "Unknown" : status ? "True" : "False";
    const text = typeof status === "string" ? status : word;
    if (!["True", "False", "Unknown"].includes(text)) {
      throw new RangeError(
        "a condition's status is true, false, null, or Kubernetes' word for one",
      );
    }
    if (!REASON.test(reason)) {
      throw new RangeError("a condition's reason is one CamelCase word; a message may follow it");
    }
    this.requireOpen();
    this.subject.conditions.set(type, { type, status: text, reason, message });
  }

  /** Writes the subject's edits and conditions so far in this step, and not only at the end. */
  save(): void {
    this.subject.hasSaved = true;
    this.act(...this.subject.store(this.subject.edited(this.now)));
  }

  /** Asks to be called again even if nothing changes. The earliest such request wins. */
  after(delay: number): void {
    if (!Number.isFinite(delay)) throw new RangeError(`${delay} is not a delay`);
    this.outcome.afterMs = Math.max(0, Math.min(delay, this.outcome.afterMs ?? delay));
  }

  /** Says whether `time` has come. If it has not, asks to be called again when it does. */
  hasReached(time: Date): boolean {
    if (time <= this.now) return true;
    this.after(time.getTime() - this.now.getTime());
    return false;
  }

  /** Counts the pass as a failure. Unlike an exception, this still makes the writes. */
  retry(why: string): void {
    this.outcome.retry = why;
  }

  event(reason: string, message: string, { warning = false } = {}): void {
    this.outcome.events.push({ reason, message, warning });
  }

  count(name: string, value = 1, labels: Record<string, string> = {}): void {
    this.outcome.metrics.push({ name, labels, measure: "add", value });
  }

  gauge(name: string, value: number, labels: Record<string, string> = {}): void {
    this.outcome.metrics.push({ name, labels, measure: "set", value });
  }

  /** Sets what `trimtab call` shows. It is never written to the cluster. */
  report(findings: unknown): void {
    this.outcome.report = plain(findings);
  }

  /** Nothing awaits the caller, so the outcome carries the error too. */
  private requireOpen(): void {
    if (!this.subject.isClosed) return;
    this.outcome.lateWrite ??= new Error(
      "`ctx` was used after the function returned: an `await` is missing, as in `forEach(async ...)`",
    );
    throw this.outcome.lateWrite;
  }

  private act(...actions: Action[]): void {
    this.requireOpen();
    this.outcome.steps.at(-1)?.push(...actions);
  }
}
