/** Zod schemas as the structural schemas of a CRD, and as checks of what comes in. */

import * as z from "zod/v4/core";
import { Invalid } from "./errors.ts";
import type { Json } from "./objects.ts";

const ANY = { "x-kubernetes-preserve-unknown-fields": true };

// Each call starts afresh, so a parser that Zod compiled would be used once.
z.config({ jitless: true });

export function parse<T>(schema: z.$ZodType<T>, value: unknown, path: string): T {
  const result = z.safeParse(schema, value);
  if (result.success) return result.data;
  const faults = result.error.issues.map((it) => `${[path, ...it.path].join(".")}: ${it.message}`);
  throw new Invalid(faults.join("; "));
}

export function schemaOf(schema: z.$ZodType): Json {
  return structural(
    z.toJSONSchema(schema, { target: "openapi-3.0", io: "input", cycles: "throw", override }),
  );
}

/** A pattern loses its flags in JSON, where it would then refuse what Zod accepts. */
function override({ zodSchema }: { zodSchema: z.$ZodType }): void {
  for (const check of zodSchema._zod.def.checks ?? []) {
    const { pattern } = check._zod.def as { pattern?: RegExp };
    if (pattern && /[ims]/.test(pattern.flags)) {
      throw new TypeError(`a CRD cannot keep the flags of ${pattern}`);
    }
  }
}

/** Respells what the API server does not take in a CRD. */
function structural(schema: Json): Json {
  const { anyOf, oneOf, properties, items, additionalProperties, propertyNames, ...rest } = schema;
  const choices: Json[] | undefined = anyOf ?? oneOf;
  if (choices) {
    const types = [...new Set(choices.map((choice) => choice.type))].sort().join();
    if (types === "integer,string") return { ...rest, "x-kubernetes-int-or-string": true };
    if (!types.includes(",") && choices.every((choice) => choice.enum)) {
      return { ...rest, type: types, enum: choices.flatMap((choice) => choice.enum) };
    }
    throw new TypeError("a CRD cannot describe a union, except of literals or of int and string");
  }
  if (!rest.type) return { ...rest, ...ANY };
  // Zod bounds every integer by what a double holds.
  if (rest.minimum === Number.MIN_SAFE_INTEGER) delete rest.minimum;
  if (rest.maximum === Number.MAX_SAFE_INTEGER) delete rest.maximum;
  // Go's regular expressions cannot look around, so Zod alone checks such a pattern.
  if (/\(\?<?[=!]/.test(rest.pattern ?? "")) delete rest.pattern;
  if (items) rest.items = structural(items);
  if (properties) {
    const fields = Object.entries(properties).map(([name, field]) => [name, structural(field)]);
    rest.properties = Object.fromEntries(fields);
  }
  if (!additionalProperties) return rest;
  if (properties || !additionalProperties.type) return { ...rest, ...ANY };
  return { ...rest, additionalProperties: structural(additionalProperties) };
}
