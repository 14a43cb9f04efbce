{{- /* These are templates, since Helm never upgrades what is under crds/. */ -}}
{{- $unknown := .Values.crds.skip }}
{{- range .Files.Get "generated/crds.yaml" | splitList "---\n" | compact }}
{{- $crd := fromYaml . }}
{{- $unknown = without $unknown $crd.metadata.name }}
{{- if not (has $crd.metadata.name $.Values.crds.skip) }}
---
{{- /* Deleting a definition deletes its objects, so an uninstall leaves it. */}}
{{ merge $crd (dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep"))) | toYaml }}
{{- end }}
{{- end }}
{{- if $unknown }}
{{- fail (printf "crds.skip: the chart has no definition %s" (first $unknown)) }}
{{- end }}
