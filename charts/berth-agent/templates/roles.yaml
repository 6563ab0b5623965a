{{- $name := include "berth.name" . }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
rules:
  {{- include "berth.clusterRules" . | nindent 2 }}
  {{- if .Values.checkReferences }}
  - apiGroups: [""]
    resources: [configmaps, persistentvolumeclaims, secrets, serviceaccounts]
    verbs: [get]
  {{- end }}
  {{- if .Values.teams.followNodes }}
  # To see which nodes can reach a job's volumes.
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [list, watch]
  {{- end }}
  {{- if .Values.allowCarry }}
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [get, list, watch, create, patch, delete]
  {{- end }}
  {{- if .Values.allowExec }}
  {{- include "berth.execRules" . | nindent 2 }}
  {{- end }}
  {{- if .Values.teams.clusterQueue }}
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [create]
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues{{ if .Values.teams.followNodes }}, clusterqueues, resourceflavors{{ end }}]
    verbs: [create]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "berth.metadata" (dict "root" . "name" $name) | nindent 2 }}
rules:
  {{- include "berth.secretRules" (list (printf "%s-webhook" $name) (printf "%s-identity" $name)) | nindent 2 }}
  {{- include "berth.leaseRules" . | nindent 2 }}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [berth-agent-heartbeat]
    verbs: [get, list, watch, patch]
