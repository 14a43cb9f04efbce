//! Whether a Kubernetes object is working.
