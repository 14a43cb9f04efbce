apiVersion: v1
kind: Secret
metadata:
  name: shop
  labels: {example.com/generate: "true"}
  annotations:
    example.com/passwords: pin, admin
    example.com/length: "6"
    example.com/alphabet: "0123456789"
    example.com/key-pairs: signing
stringData: {admin: chosen-by-hand}
