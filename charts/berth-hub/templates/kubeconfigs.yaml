{{- if include "berth.isOnKubernetes" . }}
{{- /* Lets the hub read the credentials of workers that have no agent. */ -}}
{{- $name := printf "%s-kubeconfigs" (include "berth.name" .) }}
{{- $namespace := .Values.kubeconfigs.namespace | default .Release.Namespace }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ $namespace }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, watch]
  - apiGroups: [multicluster.x-k8s.io]
    resources: [clusterprofiles]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ $namespace }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "berth.name" . }}
    namespace: {{ .Release.Namespace }}
{{- end }}
