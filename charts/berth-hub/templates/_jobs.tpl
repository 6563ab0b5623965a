{{/*
The kinds of job, as a JSON list. Each has group, version, kind and plural, and may have:
  enabled   the configuration has it queued
  server    it is not suspended: its pods are gated
  external  another controller queues it
  reads     other resources of its group that its pod sets depend on
*/}}
{{- define "berth.jobKinds" -}}
{{- $config := default dict .Values.config }}
{{- $integrations := default dict $config.integrations }}
{{- $frameworks := default (list "batch/job") $integrations.frameworks }}
{{- $kinds := list }}
{{- range list
  "batch v1 Job" "jobset.x-k8s.io v1alpha2 JobSet" "workload.codeflare.dev v1beta2 AppWrapper"
  "sparkoperator.k8s.io v1beta2 SparkApplication" "kubeflow.org v2beta1 MPIJob" "kubeflow.org v1 PyTorchJob"
  "kubeflow.org v1 TFJob" "kubeflow.org v1 XGBoostJob" "kubeflow.org v1 PaddleJob" "kubeflow.org v1 JAXJob"
  "kubeflow.org v1 MXJob" "trainer.kubeflow.org v1alpha1 TrainJob clustertrainingruntimes trainingruntimes"
  "ray.io v1 RayCluster" "ray.io v1 RayJob rayclusters" "ray.io v1 RayService rayclusters"
  "apps v1 Deployment" "apps v1 StatefulSet" "leaderworkerset.x-k8s.io v1 LeaderWorkerSet" }}
  {{- $words := splitList " " . }}
  {{- $kind := dict "group" (index $words 0) "version" (index $words 1) "kind" (index $words 2) "reads" (slice $words 3) }}
  {{- $framework := ternary (lower $kind.kind) (printf "%s/%s" $kind.group (lower $kind.kind)) (eq $kind.group "apps") }}
  {{- $_ := set $kind "enabled" (has $framework $frameworks) }}
  {{- $_ := set $kind "server" (has $kind.kind (list "Deployment" "StatefulSet" "LeaderWorkerSet")) }}
  {{- $kinds = append $kinds $kind }}
{{- end }}
{{- range $integrations.customKinds }}
  {{- $parts := splitList "/" .apiVersion }}
  {{- $kinds = append $kinds (dict "group" (first $parts) "version" (last $parts) "kind" .kind "plural" .plural "enabled" true "server" false "custom" true) }}
{{- end }}
{{- $external := default list $integrations.externalFrameworks }}
{{- range (default dict $config.multiKueue).externalFrameworks }}{{ $external = append $external .name }}{{ end }}
{{- range uniq $external }}
  {{- $parts := splitn "." 3 . }}
  {{- $kinds = append $kinds (dict "group" $parts._2 "version" $parts._1 "kind" $parts._0 "enabled" true "external" true "custom" true) }}
{{- end }}
{{- range $kinds }}
  {{- $word := lower .kind }}
  {{- $guess := ternary (printf "%sies" (trimSuffix "y" $word)) (printf "%s%s" $word (ternary "es" "s" (hasSuffix "s" $word))) (hasSuffix "y" $word) }}
  {{- $_ := set . "plural" (default $guess .plural) }}
{{- end }}
{{- toJson $kinds }}
{{- end }}

{{/* Not empty if plain Pods are queued. */}}
{{- define "berth.queuesPlainPods" -}}
{{- if has "pod" (default list (default dict (default dict .Values.config).integrations).frameworks) }}true{{ end }}
{{- end }}

{{/* Not empty if any pods are gated. */}}
{{- define "berth.gatesPods" -}}
{{- include "berth.queuesPlainPods" . }}
{{- range fromJsonArray (include "berth.jobKinds" .) }}{{ if and .enabled .server }}true{{ end }}{{ end }}
{{- end }}

{{/*
What both programs need of the kinds of job that they queue. An agent also creates copies, and whoever makes a job the
owner of its Workload must be allowed to update its finalizers.
*/}}
{{- define "berth.jobRules" -}}
{{- $isAgent := eq .Chart.Name "berth-agent" }}
{{- range fromJsonArray (include "berth.jobKinds" .) }}
{{- if and .enabled (eq .kind "Deployment") (eq .group "apps") }}
- apiGroups: [apps]
  resources: [deployments]
  verbs: [get, list, watch]
{{- else if .enabled }}
- apiGroups: [{{ .group }}]
  resources: [{{ .plural }}]
  verbs: [get, list, watch, patch, delete{{ if or $isAgent (not .server) }}, create{{ end }}]
{{- if not .server }}
- apiGroups: [{{ .group }}]
  resources: [{{ .plural }}/status]
  verbs: [patch]
{{- end }}
- apiGroups: [{{ .group }}]
  resources: [{{ .plural }}/finalizers]
  verbs: [update]
{{- if not (or .server .external (eq .group "batch")) }}
# Its fields tell whether the operator is recent enough.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [{{ .plural }}.{{ .group }}]
  verbs: [get]
{{- end }}
{{- if .reads }}
{{- if eq .kind "RayService" }}
# To stop its clusters.
- apiGroups: [{{ .group }}]
  resources: [rayclusters]
  verbs: [patch, delete]
{{- end }}
- apiGroups: [{{ .group }}]
  resources: {{ toJson .reads }}
  verbs: [get, list, watch]
{{- end }}
{{- end }}
{{- end }}
{{- if not $isAgent }}
# To see what a job lacks on the manager, where that is a worker.
- apiGroups: [""]
  resources: [persistentvolumeclaims, serviceaccounts]
  verbs: [get]
{{- end }}
{{- if include "berth.gatesPods" . }}
- apiGroups: [""]
  resources: [pods/finalizers]
  verbs: [update]
{{- if $isAgent }}
- apiGroups: [""]
  resources: [pods]
  verbs: [create]
{{- end }}
{{- end }}
{{- end }}
