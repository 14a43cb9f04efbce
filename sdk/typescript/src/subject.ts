/** The subject of a pass: its edits, and the children that the pass has named. */

import { type Condition, setCondition } from "./conditions.ts";
import type { Kind } from "./kind.ts";
import { groupKind, type KubeObject, type Named, plain, reference } from "./objects.ts";
import type { Action, Ownership } from "./outcome.ts";
import { mergeDiff } from "./patch.ts";

export class Subject {
  /** This is the subject as it will be stored once the steps so far are written. */
  stored: KubeObject;
  hasSaved = false;
  /** The function has returned, and what it left out is pruned. */
  isClosed = false;
  readonly conditions = new Map<string, Condition>();
  readonly wanted = new Set<string>();

  constructor(
    readonly object: KubeObject,
    private readonly declared: Kind<Named>[],
  ) {
    this.stored = plain(object);
  }

  keyOf(child: Named): string {
    return `${groupKind(child)} ${this.namespaceOf(child)} ${child.metadata.name}`;
  }

  /** An owner reference cannot leave a namespaced owner's namespace. */
  ownershipOf(child: Named): Ownership {
    const { namespace } = this.stored.metadata;
    return !namespace || namespace === this.namespaceOf(child) ? "dependent" : "tracked";
  }

  edited(now: Date): KubeObject {
    const edited = plain(this.object);
    for (const it of this.conditions.values()) setCondition(edited, this.stored, it, now);
    return edited;
  }

  /** Returns the patch that stores `edited`, if one is needed. */
  store(edited: KubeObject): Action[] {
    const [target, body] = [reference(this.stored), mergeDiff(this.stored, edited)];
    this.stored = edited;
    return body ? [{ action: "merge-patch", target, body }] : [];
  }

  private namespaceOf(child: Named): string | undefined {
    const kind = this.declared.find((it) => groupKind(it) === groupKind(child));
    if (kind?.namespaced === false) return undefined;
    return child.metadata.namespace || this.stored.metadata.namespace;
  }
}
