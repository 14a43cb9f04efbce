caseVersion: 1
name: an alphabet that would favour a character is refused
plugin: password-generator
given:
- apiVersion: v1
  kind: Secret
  metadata:
    name: shop
    labels: {example.com/generate: "true"}
    annotations: {example.com/passwords: pin, example.com/alphabet: aab}
expect:
  objects: [{apiVersion: v1, kind: Secret, metadata: {name: shop}, data: null}]
  failures: [{subject: Secret shop, message: "an alphabet names two or more characters, each once..."}]
