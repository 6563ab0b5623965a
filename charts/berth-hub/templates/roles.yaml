{{- if include "berth.isOnKubernetes" . }}
{{- $name := include "berth.name" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
rules:
  {{- include "berth.clusterRules" . | nindent 2 }}
  - apiGroups: [kueue.x-k8s.io]
    resources: [multikueueclusters, multikueueconfigs]
    verbs: [get, list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [multikueueclusters/status]
    verbs: [patch]
  # For join tokens and maintenance, on behalf of a caller who may.
  - apiGroups: [kueue.x-k8s.io]
    resources: [multikueueclusters]
    verbs: [create, patch, delete]
  - apiGroups: [berth.dev]
    resources: [capacityreservations, notificationdestinations, notificationrules, pricelists, budgets]
    verbs: [get, list, watch]
  - apiGroups: [berth.dev]
    resources: [capacityreservations/status, notificationdestinations/status, notificationrules/status,
      pricelists/status, budgets/status]
    verbs: [patch]
  # For the flavors that it learns from its workers.
  - apiGroups: [kueue.x-k8s.io]
    resources: [resourceflavors]
    verbs: [create]
  {{- if .Values.allowCarry }}
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [get]
  {{- end }}
  {{- if and .Values.oidc.issuer .Values.oidc.impersonate }}
  - apiGroups: [""]
    resources: [users, groups]
    verbs: [impersonate]
  {{- end }}
  {{- if .Values.allowExec }}
  {{- include "berth.execRules" . | nindent 2 }}
  {{- end }}
---
# Bind this one beside berth-batch-user, for those who may use berthctl exec, port-forward and cp.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-exec-user
  labels:
    {{- include "berth.labels" . | nindent 4 }}
rules:
  {{- include "berth.execRules" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "berth.metadata" (dict "root" . "name" $name) | nindent 2 }}
rules:
  {{- include "berth.secretRules" (list (printf "%s-webhook" $name) (printf "%s-ca" $name)) | nindent 2 }}
  # Those that NotificationDestinations name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  {{- include "berth.leaseRules" . | nindent 2 }}
{{- end }}
