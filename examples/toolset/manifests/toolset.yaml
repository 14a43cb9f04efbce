# Turn a switch off, or drop its section, and that application is uninstalled.
apiVersion: boom.caos.ch/v1beta2
kind: Toolset
metadata:
  namespace: caos-system
  name: caos
spec:
  apiGateway: {deploy: true}
  kubeMetricsExporter: {deploy: true}
  logCollection: {deploy: true}
  logsPersisting: {deploy: true}
  metricCollection: {deploy: true}
  metricsPersisting: {deploy: true}
  monitoring: {deploy: true}
  nodeMetricsExporter: {deploy: true}
  reconciling: {deploy: true}
  systemdMetricsExporter: {deploy: true}
