caseVersion: 1
name: only an image from a mirrored registry is changed
plugin: image-mirror
steps:
  - admit:
      object:
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          containers:
            - {name: web, image: registry.example/shop/web:1.4}
            - {name: proxy, image: registry.example.org/proxy:2}
    expect:
      verdict:
        allowed: true
        object:
          spec:
            containers:
              - {name: web, image: mirror.example/cache/shop/web:1.4}
              - {name: proxy, image: registry.example.org/proxy:2}
