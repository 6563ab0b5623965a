{{/* The rights that both programs need. */}}

{{- define "berth.kinds" -}}
admissionchecks clusterqueues cohorts localqueues multikueueclusters multikueueconfigs provisioningrequestconfigs resourceflavors topologies workloadpriorityclasses workloads
{{- end }}

{{/* What both programs need across the cluster. */}}
{{- define "berth.clusterRules" -}}
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
  verbs: [list, watch]
- apiGroups: [kueue.x-k8s.io]
  resources: [admissionchecks, clusterqueues, cohorts, localqueues, provisioningrequestconfigs, resourceflavors, topologies, workloadpriorityclasses]
  verbs: [get, list, watch]
# To take off the in-use finalizer.
- apiGroups: [kueue.x-k8s.io]
  resources: [admissionchecks, clusterqueues, resourceflavors, topologies]
  verbs: [patch]
- apiGroups: [kueue.x-k8s.io]
  resources: [workloads]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [kueue.x-k8s.io]
  resources: [admissionchecks/status, clusterqueues/status, cohorts/status, localqueues/status, workloads/status]
  verbs: [patch]
{{ include "berth.jobRules" . }}
# To keep a job's volumes.
- apiGroups: [""]
  resources: [persistentvolumeclaims]
  verbs: [list, watch]
# To work out what a pod will request.
- apiGroups: [""]
  resources: [limitranges]
  verbs: [list, watch]
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [list, watch]
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, resourceclaimtemplates]
  verbs: [list, watch]
# To follow the pods of jobs, to place them by topology, to take off their scheduling gates, and to remove those that are stuck on a dead node.
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [""]
  resources: [pods/status]
  verbs: [patch]
# To give the pods of `berthctl run` their addresses.
- apiGroups: [""]
  resources: [services]
  resourceNames: [berth-ranks]
  verbs: [create, patch]
# To ask the autoscaler for nodes.
- apiGroups: [""]
  resources: [podtemplates]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [autoscaling.x-k8s.io]
  resources: [provisioningrequests]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [autoscaling.x-k8s.io]
  resources: [provisioningrequests/finalizers]
  verbs: [update]
- apiGroups: [kueue.x-k8s.io]
  resources: [workloads/finalizers]
  verbs: [update]
# To pass logs on, to keep how pods ended, and to say why a pod is not made.
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
- apiGroups: [""]
  resources: [events]
  verbs: [list, watch]
# To apply the cluster's RBAC to its own APIs and metrics.
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
# To notice a Kueue on the same cluster.
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations]
  verbs: [list, watch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [c1f6bfd2.kueue.x-k8s.io]
  verbs: [list, watch]
# To register the aggregated APIs, and to withdraw them.
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  resourceNames: [v1beta1.visibility.kueue.x-k8s.io, v1beta2.visibility.kueue.x-k8s.io, v1.api.berth.dev]
  verbs: [get, list, watch, create, patch, delete]
# To inject the webhooks' CA bundle.
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [{{ include "berth.name" . }}]
  verbs: [get, list, watch, patch]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames:
    {{- range list "clusterqueues" "localqueues" "multikueueclusters" "workloads" }}
    - {{ . }}.kueue.x-k8s.io
    {{- end }}
  verbs: [get, list, watch, patch]
{{- end }}

{{/* For berthctl exec, port-forward and cp. A websocket takes `get`, and from Kubernetes 1.35 `create` too. */}}
{{- define "berth.execRules" -}}
- apiGroups: [""]
  resources: [pods/exec, pods/portforward]
  verbs: [get, create]
{{- end }}

{{/* For the election. */}}
{{- define "berth.leaseRules" -}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "berth.name" . }}]
  verbs: [get, list, watch, update]
{{- end }}

{{/* Takes the names of the Secrets that the program makes for itself. RBAC cannot limit a create by name. */}}
{{- define "berth.secretRules" -}}
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: {{ toJson . }}
  verbs: [get, list, watch, update]
{{- end }}
