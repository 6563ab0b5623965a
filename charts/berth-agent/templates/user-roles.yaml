{{- if include "berth.isOnKubernetes" . }}
{{- $kinds := splitList " " (include "berth.kinds" .) }}
{{- $jobs := fromJsonArray (include "berth.jobKinds" .) }}
{{- $batch := list }}
{{- range $jobs }}
{{- if or (eq .group "batch") (and .enabled (ne .group "apps")) }}{{ $batch = append $batch . }}{{ end }}
{{- end }}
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
  - apiGroups: [berth.dev]
    resources: [capacityreservations, notificationdestinations, notificationrules, pricelists, budgets]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  # Whoever may write a cluster's status may issue join tokens for it.
  - apiGroups: [kueue.x-k8s.io]
    resources: [multikueueclusters/status]
    verbs: [get, update, patch]
  - apiGroups: [visibility.kueue.x-k8s.io]
    resources: [clusterqueues/pendingworkloads, localqueues/pendingworkloads]
    verbs: [get]
  # To sign a user out everywhere.
  - apiGroups: [api.berth.dev]
    resources: [sessions]
    verbs: [delete]
  # The logs of jobs, on whichever cluster they run.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  {{- range $batch }}
  - apiGroups: [{{ .group }}]
    resources: [{{ .plural }}]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  {{- end }}
---
# Bind this one in each team's namespace, with a RoleBinding.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-batch-user
  labels:
    {{- include "berth.labels" . | nindent 4 }}
rules:
  {{- range $batch }}
  - apiGroups: [{{ .group }}]
    resources: [{{ .plural }}]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  {{- end }}
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues, workloads]
    verbs: [get, list, watch]
  - apiGroups: [berth.dev]
    resources: [notificationrules]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, list, watch]
  - apiGroups: [visibility.kueue.x-k8s.io]
    resources: [localqueues/pendingworkloads]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
---
# Likewise, for those who only look.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-batch-viewer
  labels:
    {{- include "berth.labels" . | nindent 4 }}
rules:
  {{- range $batch }}
  - apiGroups: [{{ .group }}]
    resources: [{{ .plural }}]
    verbs: [get, list, watch]
  {{- end }}
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues, workloads]
    verbs: [get, list, watch]
  - apiGroups: [berth.dev]
    resources: [notificationrules]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, list, watch]
  - apiGroups: [visibility.kueue.x-k8s.io]
    resources: [localqueues/pendingworkloads]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
{{- range $job := append $jobs (dict "group" "" "kind" "Pod" "plural" "pods") }}
{{- range $role, $verbs := dict "editor" "get, list, watch, create, update, patch, delete, deletecollection" "viewer" "get, list, watch" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-{{ lower $job.kind }}{{ if $job.custom }}.{{ $job.group }}{{ end }}-{{ $role }}
  labels:
    {{- include "berth.labels" $ | nindent 4 }}
    {{- if $job.enabled }}
    rbac.authorization.k8s.io/aggregate-to-{{ ternary "edit" "view" (eq $role "editor") }}: "true"
    {{- end }}
rules:
  - apiGroups: [{{ quote $job.group }}]
    resources: [{{ $job.plural }}]
    verbs: [{{ $verbs }}]
  - apiGroups: [{{ quote $job.group }}]
    resources: [{{ $job.plural }}/status]
    verbs: [get]
{{- end }}
{{- end }}
{{- end }}
