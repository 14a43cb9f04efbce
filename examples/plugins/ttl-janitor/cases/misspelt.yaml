caseVersion: 1
name: a ttl that cannot be read is reported, and deletes nothing
plugin: ttl-janitor
given:
- &unclear {apiVersion: v1, kind: ConfigMap, metadata: {name: preview, labels: {example.com/ttl: "7"}}}
expect:
  objects: [*unclear]
  failures:
  - {subject: ConfigMap preview, message: "`7` is not a duration..."}
