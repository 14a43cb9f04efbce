{{- /* A running controller would refuse this too, but only its next start would fail. */ -}}
{{- range .Values.config.sources }}
{{- range .keys }}
{{- if not (or (hasKey $.Values.files (clean .)) (isAbs .)) }}
{{- fail (printf "config.sources names the key %s, and `files` does not have it" .) }}
{{- end }}
{{- end }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
{{ include "trimtab.metadata" . }}
data: {{- merge (dict "trimtab.yaml" (toYaml .Values.config)) .Values.files | toYaml | nindent 2 }}
