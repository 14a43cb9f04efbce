apiVersion: v1
kind: Pod
metadata: {generateName: web-, namespace: shop}
spec:
  containers:
    - {name: web, image: registry.example/shop/web:1.4}
    - {name: proxy, image: other.example/proxy:2}
