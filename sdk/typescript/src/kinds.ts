/** The common kinds of Kubernetes. For any other, call `kind`. */

import { kind } from "./kind.ts";

export const ConfigMap = kind("v1", "ConfigMap");
export const LimitRange = kind("v1", "LimitRange");
export const Namespace = kind("v1", "Namespace", { namespaced: false });
export const Node = kind("v1", "Node", { namespaced: false });
export const PersistentVolume = kind("v1", "PersistentVolume", { namespaced: false });
export const PersistentVolumeClaim = kind("v1", "PersistentVolumeClaim");
export const Pod = kind("v1", "Pod");
export const ResourceQuota = kind("v1", "ResourceQuota");
export const Secret = kind("v1", "Secret");
export const Service = kind("v1", "Service");
export const ServiceAccount = kind("v1", "ServiceAccount");
export const DaemonSet = kind("apps/v1", "DaemonSet");
export const Deployment = kind("apps/v1", "Deployment");
export const ReplicaSet = kind("apps/v1", "ReplicaSet");
export const StatefulSet = kind("apps/v1", "StatefulSet");
export const HorizontalPodAutoscaler = kind("autoscaling/v2", "HorizontalPodAutoscaler");
export const CronJob = kind("batch/v1", "CronJob");
export const Job = kind("batch/v1", "Job");
export const Lease = kind("coordination.k8s.io/v1", "Lease");
export const EndpointSlice = kind("discovery.k8s.io/v1", "EndpointSlice");
export const Ingress = kind("networking.k8s.io/v1", "Ingress");
export const IngressClass = kind("networking.k8s.io/v1", "IngressClass", { namespaced: false });
export const NetworkPolicy = kind("networking.k8s.io/v1", "NetworkPolicy");
export const PodDisruptionBudget = kind("policy/v1", "PodDisruptionBudget");
export const ClusterRole = kind("rbac.authorization.k8s.io/v1", "ClusterRole", {
  namespaced: false,
});
export const ClusterRoleBinding = kind("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", {
  namespaced: false,
});
export const Role = kind("rbac.authorization.k8s.io/v1", "Role");
export const RoleBinding = kind("rbac.authorization.k8s.io/v1", "RoleBinding");
export const PriorityClass = kind("scheduling.k8s.io/v1", "PriorityClass", { namespaced: false });
export const StorageClass = kind("storage.k8s.io/v1", "StorageClass", { namespaced: false });
