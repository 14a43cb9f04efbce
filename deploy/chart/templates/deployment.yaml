{{- $webhooks := .Values.webhooks }}
{{- $scheme := ternary "https" "http" $webhooks.enabled }}
{{- $tlsSecret := ternary $webhooks.tlsSecret "" $webhooks.enabled -}}
apiVersion: apps/v1
kind: Deployment
{{ include "trimtab.metadata" . }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "trimtab.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "trimtab.labels" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ .Release.Name | quote }}
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key, $value := pick .Values "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with $value }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- with .Values.pullSecret }}
      imagePullSecrets:
      - name: {{ . | quote }}
      {{- end }}
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {{- include "trimtab.labels" . | nindent 12 }}
      containers:
      - name: trimtab
        {{- with .Values.image }}
        image: "{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}"
        {{- end }}
        args:
        - controller
        - --config=/etc/trimtab/trimtab.yaml
        - --listen=[::]:9443
        - --explain-listen=127.0.0.1:9444
        - --lease-name={{ .Release.Name }}
        - --lease-namespace={{ .Release.Namespace }}
        {{- if .Values.pluginObjects }}
        - --plugin-objects
        - --plugin-namespace={{ .Release.Namespace }}
        {{- end }}
        {{- if $webhooks.enabled }}
        - --webhooks
        {{- with $webhooks.url }}
        - {{ printf "--webhook-url=%s" . | quote }}
        {{- end }}
        {{- range $webhooks.exemptNamespaces }}
        - {{ printf "--exempt-namespace=%s" . | quote }}
        {{- end }}
        {{- if $tlsSecret }}
        - --tls-cert=/var/run/trimtab/tls/tls.crt
        - --tls-key=/var/run/trimtab/tls/tls.key
        {{- if not $webhooks.injectCaFrom }}
        - --webhook-ca-file=/var/run/trimtab/tls/ca.crt
        {{- end }}
        {{- end }}
        {{- /* Few API servers are set up to show a webhook any credentials. */}}
        {{- if not (join " " .Values.extraArgs | regexMatch "--client-ca|--token-file") }}
        - --allow-unauthenticated
        {{- end }}
        {{- end }}
        {{- range .Values.extraArgs }}
        - {{ . | quote }}
        {{- end }}
        env:
        - {name: TRIMTAB_CACHE_DIR, value: /var/cache/trimtab}
        {{- if .Values.pullSecret }}
        - {name: DOCKER_CONFIG, value: /var/run/trimtab/registry}
        {{- end }}
        {{- range .Values.extraEnv }}
        - {{ toJson . }}
        {{- end }}
        ports:
        - {name: {{ $scheme }}, containerPort: 9443}
        startupProbe:
          httpGet: {path: /healthz, port: {{ $scheme }}, scheme: {{ upper $scheme }}}
          periodSeconds: 2
          timeoutSeconds: 5
          failureThreshold: 30
        livenessProbe:
          httpGet: {path: /healthz, port: {{ $scheme }}, scheme: {{ upper $scheme }}}
          periodSeconds: 10
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet: {path: /readyz, port: {{ $scheme }}, scheme: {{ upper $scheme }}}
          periodSeconds: 5
          timeoutSeconds: 5
          failureThreshold: 3
        resources: {{- toYaml .Values.resources | nindent 10 }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - {name: config, mountPath: /etc/trimtab, readOnly: true}
        - {name: cache, mountPath: /var/cache/trimtab}
        {{- if $tlsSecret }}
        - {name: tls, mountPath: /var/run/trimtab/tls, readOnly: true}
        {{- end }}
        {{- if .Values.pullSecret }}
        - {name: registry, mountPath: /var/run/trimtab/registry, readOnly: true}
        {{- end }}
        {{- range .Values.extraVolumeMounts }}
        - {{ toJson . }}
        {{- end }}
      volumes:
      - name: config
        configMap: {name: {{ .Release.Name | quote }}}
      - name: cache
        emptyDir: {sizeLimit: 2Gi}
      {{- with $tlsSecret }}
      - name: tls
        secret: {secretName: {{ . | quote }}}
      {{- end }}
      {{- with .Values.pullSecret }}
      - name: registry
        secret:
          secretName: {{ . | quote }}
          items: [{key: .dockerconfigjson, path: config.json}]
      {{- end }}
      {{- range .Values.extraVolumes }}
      - {{ toJson . }}
      {{- end }}
