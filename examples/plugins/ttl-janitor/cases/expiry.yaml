caseVersion: 1
name: only a labelled object of a configured kind goes, and not before its time
plugin: ttl-janitor
given:
- ../objects.yaml
- &other {apiVersion: v1, kind: ServiceAccount, metadata: {name: preview, labels: {example.com/ttl: 2h}}}
steps:
- advance: 1h30m
  expect:
    objects:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: preview}}
- advance: 30m
  expect:
    absent: [ConfigMap preview]
    objects:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
    - *other
    events:
    - {subject: ConfigMap preview, reason: Expired}
