---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/instance: trimtab
    app.kubernetes.io/name: trimtab
  name: trimtab
  namespace: trimtab-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: trimtab
    app.kubernetes.io/name: trimtab
  name: trimtab.trimtab-system
rules:
- apiGroups:
  - ""
  resources:
  - serviceaccounts
  verbs:
  - impersonate
- apiGroups:
  - "*"
  resources:
  - "*"
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - app.k8s.io
  resources:
  - applications/finalizers
  verbs:
  - update
- apiGroups:
  - management.cattle.io
  resources:
  - multiclusterapps/finalizers
  verbs:
  - update
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - clusterroles
  - roles
  verbs:
  - bind
  - escalate
- apiGroups:
  - trimtab.dev
  resources:
  - bundles/finalizers
  - namespacedbundles/finalizers
  verbs:
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: trimtab
    app.kubernetes.io/name: trimtab
  name: trimtab.trimtab-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: trimtab.trimtab-system
subjects:
- kind: ServiceAccount
  name: trimtab
  namespace: trimtab-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/instance: trimtab
    app.kubernetes.io/name: trimtab
  name: trimtab
  namespace: trimtab-system
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: trimtab
    app.kubernetes.io/name: trimtab
  name: trimtab
  namespace: trimtab-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: trimtab
subjects:
- kind: ServiceAccount
  name: trimtab
  namespace: trimtab-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: trimtab
    app.kubernetes.io/name: trimtab
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
  name: trimtab.trimtab-system.edit
rules:
- apiGroups:
  - trimtab.dev
  resources:
  - namespacedbundles
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
  - deletecollection
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: trimtab
    app.kubernetes.io/name: trimtab
    rbac.authorization.k8s.io/aggregate-to-view: "true"
  name: trimtab.trimtab-system.view
rules:
- apiGroups:
  - trimtab.dev
  resources:
  - namespacedbundles
  verbs:
  - get
  - list
  - watch
