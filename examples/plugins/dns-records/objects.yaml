apiVersion: example.com/v1
kind: DNSRecord
metadata: {name: web}
spec: {host: web.example.com, address: 10.0.0.1}
