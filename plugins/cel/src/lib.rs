//! CEL with the Kubernetes libraries, over JSON.
