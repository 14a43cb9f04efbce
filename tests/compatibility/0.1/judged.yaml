{apiVersion: v1, kind: ConfigMap, metadata: {name: new, labels: {judged: "yes"}}}
