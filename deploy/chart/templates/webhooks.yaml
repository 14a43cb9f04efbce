{{- if .Values.webhooks.enabled -}}
apiVersion: v1
kind: Service
{{ include "trimtab.metadata" . }}
spec:
  selector: {{- include "trimtab.labels" . | nindent 4 }}
  ports:
  - {name: https, port: 443, targetPort: https}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "trimtab.metadata" . }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "trimtab.labels" . | nindent 6 }}
{{- /* The controller fills in the rest. They are empty here, so that an upgrade takes nothing away. */}}
{{- if not .Values.webhooks.tlsSecret }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-certificates
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "trimtab.labels" . | nindent 4 }}
{{- end }}
{{- range $kind := list "Mutating" "Validating" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
metadata:
  name: {{ include "trimtab.qualifiedName" $ | quote }}
  labels: {{- include "trimtab.labels" $ | nindent 4 }}
  {{- with $.Values.webhooks.injectCaFrom }}
  {{- $_ := required "webhooks.injectCaFrom needs webhooks.tlsSecret" $.Values.webhooks.tlsSecret }}
  annotations:
    cert-manager.io/inject-ca-from: {{ . | quote }}
  {{- end }}
{{- end }}
{{- end }}
