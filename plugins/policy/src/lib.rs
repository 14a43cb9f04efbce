//! Evaluates ValidatingAdmissionPolicies.
