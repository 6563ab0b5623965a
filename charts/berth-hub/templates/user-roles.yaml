{{- $kinds := splitList " " (include "berth.kinds" .) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-batch-admin
  labels:
    {{- include "berth.labels" . | nindent 4 }}
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: {{ toJson $kinds }}
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  # Whoever may write a cluster's status may issue join tokens for it.
  - apiGroups: [kueue.x-k8s.io]
    resources: [multikueueclusters/status]
    verbs: [get, update, patch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
# Bind this one in each team's namespace, with a RoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-batch-user
  labels:
    {{- include "berth.labels" . | nindent 4 }}
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues, workloads]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, list, watch]
