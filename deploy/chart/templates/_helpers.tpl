{{- define "trimtab.labels" -}}
app.kubernetes.io/name: trimtab
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- /* The metadata of an object that has the release's name, in its namespace. */ -}}
{{- define "trimtab.metadata" -}}
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "trimtab.labels" . | nindent 4 }}
{{- end }}

{{- /* The name of objects outside its namespace, which another installation must not overwrite. */ -}}
{{- define "trimtab.qualifiedName" -}}
{{ .Release.Name }}.{{ .Release.Namespace }}
{{- end }}
