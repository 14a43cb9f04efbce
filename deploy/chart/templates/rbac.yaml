{{- $qualified := include "trimtab.qualifiedName" . }}
{{- $generated := dict }}
{{- range .Files.Get "generated/rbac.yaml" | splitList "---\n" | compact }}
{{- $object := fromYaml . }}
{{- $_ := set $generated (printf "%s/%s" $object.kind $object.metadata.name) $object }}
{{- end -}}
apiVersion: v1
kind: ServiceAccount
{{ include "trimtab.metadata" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $qualified | quote }}
  labels: {{- include "trimtab.labels" . | nindent 4 }}
rules:
{{- if .Values.rbac.defaultRules }}
{{ (get $generated "ClusterRole/trimtab.trimtab-system").rules | toYaml }}
{{- end }}
{{- with .Values.rbac.extraRules }}
{{ toYaml . }}
{{- end }}
{{- if .Values.pluginObjects }}
- apiGroups: [trimtab.dev]
  resources: [plugins]
  verbs: [list, watch, patch]
- apiGroups: [trimtab.dev]
  resources: [plugins/status]
  verbs: [update]
{{- end }}
{{- if .Values.webhooks.enabled }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [{{ $qualified | quote }}]
  verbs: [get, update]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $qualified | quote }}
  labels: {{- include "trimtab.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $qualified | quote }}}
subjects:
- {kind: ServiceAccount, name: {{ .Release.Name | quote }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "trimtab.metadata" . }}
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]
{{- if and .Values.webhooks.enabled (not .Values.webhooks.tlsSecret) }}
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ .Release.Name }}-certificates]
  verbs: [get, update]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "trimtab.metadata" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name | quote }}}
subjects:
- {kind: ServiceAccount, name: {{ .Release.Name | quote }}, namespace: {{ .Release.Namespace | quote }}}
{{- range $suffix := list "edit" "view" }}
{{- with get $generated (printf "ClusterRole/trimtab.trimtab-system.%s" $suffix) }}
{{- $_ := set .metadata "name" (printf "%s.%s" $qualified $suffix) }}
{{- $_ := set .metadata.labels "app.kubernetes.io/instance" $.Release.Name }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
