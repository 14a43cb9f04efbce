# trimtab run -c examples/toolset/trimtab.yaml -f examples/toolset/manifests --assume-ready
#
# The Toolset caos-system/caos switches the ten applications of ORBOS BOOM. Each is a STAND-IN: for
# the real thing, give it a ConfigMap of its own that holds its rendered chart.
plugins:
  bundle:
    config:
      presets:
        - name: caos
          subject:
            apiVersion: boom.caos.ch/v1beta2
            kind: Toolset
            namespace: caos-system
            name: caos
            switches:
              ambassador: /spec/apiGateway/deploy
              argocd: /spec/reconciling/deploy
              grafana: /spec/monitoring/deploy
              kube-state-metrics: /spec/kubeMetricsExporter/deploy
              logging-operator: /spec/logCollection/deploy
              prometheus-node-exporter: /spec/nodeMetricsExporter/deploy
              prometheus-operator: /spec/metricCollection/deploy
              prometheus-systemd-exporter: /spec/systemdMetricsExporter/deploy
              loki: /spec/logsPersisting/deploy
              prometheus: /spec/metricsPersisting/deploy
          applications:
            - name: ambassador
              namespace: caos-system
              values: {name: ambassador}
              resourcesFrom: [{configMap: {name: stand-in}}]
            - name: argocd
              namespace: caos-system
              values: {name: argocd}
              resourcesFrom: [{configMap: {name: stand-in}}]
            - name: grafana
              namespace: caos-system
              values: {name: grafana}
              resourcesFrom: [{configMap: {name: stand-in}}]
            - name: kube-state-metrics
              namespace: caos-system
              values: {name: kube-state-metrics}
              resourcesFrom: [{configMap: {name: stand-in}}]
            - name: logging-operator
              namespace: caos-system
              values: {name: logging-operator}
              resourcesFrom: [{configMap: {name: stand-in}}]
            - name: prometheus-node-exporter
              namespace: caos-system
              values: {name: prometheus-node-exporter}
              resourcesFrom: [{configMap: {name: stand-in}}]
            - name: prometheus-operator
              namespace: caos-system
              values: {name: prometheus-operator}
              resourcesFrom: [{configMap: {name: stand-in}}]
            - name: prometheus-systemd-exporter
              namespace: caos-system
              values: {name: prometheus-systemd-exporter}
              resourcesFrom: [{configMap: {name: stand-in}}]
            - name: loki
              wave: 2
              namespace: caos-system
              values: {name: loki}
              resourcesFrom: [{configMap: {name: stand-in}}]
            - name: prometheus
              wave: 2
              dependsOn: [prometheus-operator]
              namespace: caos-system
              values: {name: prometheus}
              resourcesFrom: [{configMap: {name: stand-in}}]
