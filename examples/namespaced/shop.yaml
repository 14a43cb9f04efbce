apiVersion: app.k8s.io/v1beta1
kind: Application
metadata: {name: shop}
spec:
  selector:
    matchLabels: {app: shop}
  componentKinds:
    - {group: apps, kind: Deployment}
    - {group: "", kind: Service}
---
apiVersion: v1
kind: Service
metadata:
  name: shop
  labels: {app: shop}
spec:
  selector: {app: shop}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  labels: {app: shop}
spec:
  replicas: 2 # each has a sidecar, and the one that holds the Lease works
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      serviceAccountName: trimtab
      automountServiceAccountToken: false # only the sidecar gets the token
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: shop
          image: nginxinc/nginx-unprivileged:1.27
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      initContainers:
        - name: trimtab
          restartPolicy: Always
          image: trimtab
          args:
            - controller
            - --config=/etc/trimtab/trimtab.yaml
            - --namespace=shop
            - --listen=[::]:9443
          env:
            - {name: TRIMTAB_CACHE_DIR, value: /var/cache/trimtab}
          ports:
            - {name: metrics, containerPort: 9443}
          # No readiness probe: it would take the application out of its Service with it.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            initialDelaySeconds: 60
          resources:
            requests: {cpu: 20m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/trimtab, readOnly: true}
            - {name: cache, mountPath: /var/cache/trimtab}
            - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
      volumes:
        - {name: config, configMap: {name: trimtab}}
        - {name: cache, emptyDir: {}}
        - name: token
          projected:
            sources:
              - serviceAccountToken: {path: token}
              - configMap: {name: kube-root-ca.crt}
              - downwardAPI:
                  items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]
