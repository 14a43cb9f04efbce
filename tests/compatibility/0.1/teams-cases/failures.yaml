caseVersion: 1
name: a malformed Team and a read beyond the grants each fail, and write nothing
plugin: teams
given:
- {apiVersion: acme.example/v1, kind: Team, metadata: {namespace: shop, name: web}, spec: {}}
- {apiVersion: acme.example/v1, kind: Team, metadata: {namespace: bank, name: web}, spec: {lead: ada}}
expect:
  failures:
  - {subject: Team shop/web, message: "...spec.lead: invalid type..."}
  - {subject: Team bank/web, message: "...read denied: ..."}
  absent: [ConfigMap shop/web, ConfigMap bank/web]
