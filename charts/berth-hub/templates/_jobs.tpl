{{/* What both programs need of the kinds of job that they queue. */}}
{{- define "berth.jobRules" -}}
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [batch]
  resources: [jobs/status]
  verbs: [patch]
# To make a job the owner of its Workload.
- apiGroups: [batch]
  resources: [jobs/finalizers]
  verbs: [update]
{{- end }}
