{{- if include "berth.isOnKubernetes" . }}
{{- /* How berthctl finds the hub with nothing but a kubeconfig. */}}
{{- $name := include "berth.name" . }}
# The hub writes its address and its CA here.
apiVersion: v1
kind: ConfigMap
metadata:
  name: berth-hub
  namespace: kube-public
  labels:
    {{- include "berth.labels" . | nindent 4 }}
{{- $everyone := dict "apiGroup" "rbac.authorization.k8s.io" "kind" "Group" "name" "system:authenticated" }}
{{- $hub := dict "kind" "ServiceAccount" "name" $name "namespace" .Release.Namespace }}
{{- range $role, $grant := dict "reader" (list "get" $everyone) "writer" (list "patch" $hub) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-{{ $role }}
  namespace: kube-public
  labels:
    {{- include "berth.labels" $ | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [berth-hub]
    verbs: [{{ first $grant }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-{{ $role }}
  namespace: kube-public
  labels:
    {{- include "berth.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}-{{ $role }}
subjects:
  - {{ toJson (last $grant) }}
{{- end }}
---
# This only lets a call through. The hub then checks the caller's own rights for whatever it asks.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-caller
  labels:
    {{- include "berth.labels" . | nindent 4 }}
rules:
  - apiGroups: [api.berth.dev]
    resources: [hubs/proxy]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-caller
  labels:
    {{- include "berth.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}-caller
subjects:
  - {{ toJson $everyone }}
{{- end }}
