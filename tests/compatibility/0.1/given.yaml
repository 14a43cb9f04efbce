{apiVersion: frozen.example/v1, kind: Relic, metadata: {name: old}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: new, labels: {judged: "yes"}}}
