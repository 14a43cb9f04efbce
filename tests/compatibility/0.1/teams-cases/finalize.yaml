caseVersion: 1
name: a deleted Team deletes its ConfigMap and releases its finalizer
plugin: teams
given:
- {apiVersion: acme.example/v1, kind: Team, metadata: {namespace: shop, name: web}, spec: {lead: ada}}
expect:
  objects:
  - {apiVersion: acme.example/v1, kind: Team, metadata: {namespace: shop, name: web, finalizers: [trimtab.dev/teams]}}
  # The ConfigMap has no owner reference, so only `finalize` can remove it.
  - {apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: web, ownerReferences: null}}
steps:
- delete: [Team shop/web]
  expect:
    absent: [Team shop/web, ConfigMap shop/web]
