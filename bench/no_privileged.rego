# The rule of examples/policy, for OPA. `main` answers an AdmissionReview.
package system

privileged(pod) := [container.name |
	some list in ["containers", "initContainers", "ephemeralContainers"]
	some container in pod.spec[list]
	container.securityContext.privileged == true
]

denial(pod) := concat("", ["privileged containers are not allowed: ", concat(", ", names)]) if {
	names := privileged(pod)
	count(names) > 0
}

response := {"uid": input.request.uid, "allowed": false, "status": {"message": message}} if {
	input.request.resource.resource == "pods"
	input.request.operation in {"CREATE", "UPDATE"}
	message := denial(input.request.object)
} else := {"uid": input.request.uid, "allowed": true}

main := {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
