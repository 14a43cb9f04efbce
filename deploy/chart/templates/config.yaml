apiVersion: v1
kind: ConfigMap
{{ include "trimtab.metadata" . }}
data: {{- merge (dict "trimtab.yaml" (toYaml .Values.config)) .Values.files | toYaml | nindent 2 }}
