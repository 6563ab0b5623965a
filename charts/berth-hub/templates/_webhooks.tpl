{{/* Which requests go to Berth's webhooks. Most of these are expressions in CEL. */}}

{{/* Takes the variable that holds an object. Whether the object names a queue. */}}
{{- define "berth.namesQueue" -}}
(has({{ . }}.metadata.labels) && 'kueue.x-k8s.io/queue-name' in {{ . }}.metadata.labels)
{{- end }}

{{/* Likewise, whether it has an annotation of Berth's. Some of those grant rights, so none may get in unreviewed. */}}
{{- define "berth.isMarked" -}}
(has({{ . }}.metadata.annotations) && {{ . }}.metadata.annotations.exists(key, key.startsWith('berth.dev/')))
{{- end }}

{{/* Takes the name of one of those two. Whether it holds before or after the request. */}}
{{- define "berth.beforeOrAfter" -}}
({{ include . "object" }} || (oldObject != null && {{ include . "oldObject" }}))
{{- end }}

{{/* Whether a pod is of a queued Deployment, StatefulSet or LeaderWorkerSet. */}}
{{- define "berth.hasQueuedParent" -}}
(has(object.metadata.annotations) && 'kueue.x-k8s.io/pod-suspending-parent' in object.metadata.annotations)
{{- end }}

{{/* Takes root and further owners. Whether the object's controller is one of those, or of a kind that is queued as a whole. */}}
{{- define "berth.isOwned" -}}
{{- $owners := .owners }}
{{- range fromJsonArray (include "berth.jobKinds" .root) }}
{{- if .enabled }}{{ $owners = append $owners (printf "%s/%s" .group .kind) }}{{ end }}
{{- end -}}
(has(object.metadata.ownerReferences) && object.metadata.ownerReferences.exists(owner, has(owner.controller) && owner.controller && (owner.apiVersion.split('/')[0] + '/' + owner.kind) in {{ toJson $owners }}))
{{- end }}

{{- define "berth.isAnothersRequest" -}}
request.userInfo.username != "system:serviceaccount:{{ .Release.Namespace }}:{{ include "berth.name" . }}"
{{- end }}

{{/* Takes root and isNarrowed. Where Berth reviews requests; if narrowed, only where it also queues jobs. */}}
{{- define "berth.namespaceSelector" -}}
{{- $selector := deepCopy (ternary (default dict .root.Values.config.managedJobsNamespaceSelector) dict .isNarrowed) }}
{{- $excluded := concat (list "kube-system" .root.Release.Namespace) .root.Values.webhook.excludedNamespaces | uniq }}
{{- $term := dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" $excluded }}
{{- toJson (set $selector "matchExpressions" (prepend (default list $selector.matchExpressions) $term)) }}
{{- end }}

{{/* Takes root, and the operations on jobs and on servers. The rules for every kind that Berth queues, but for pods. */}}
{{- define "berth.jobWebhookRules" -}}
{{- $rules := list }}
{{- range fromJsonArray (include "berth.jobKinds" .root) }}
{{- if and .enabled (not .external) }}
{{- $operations := ternary $.servers $.jobs (eq .server true) }}
{{- $rules = append $rules (dict "apiGroups" (list .group) "apiVersions" (list .version) "resources" (list .plural) "operations" $operations) }}
{{- end }}
{{- end }}
{{- toJson $rules }}
{{- end }}

{{/* Takes the operations. */}}
{{- define "berth.podWebhookRules" -}}
{{ toJson (list (dict "apiGroups" (list "") "apiVersions" (list "v1") "resources" (list "pods") "operations" .)) }}
{{- end }}

{{/*
Takes root and verb. The webhooks for that verb, as a JSON list. Each has name, rules and condition, and may have:
  isNarrowed  it is called only in namespaces whose jobs are queued
  failsOpen   the request goes through if Berth does not answer
*/}}
{{- define "berth.webhooks" -}}
{{- $root := .root }}
{{- $mutates := eq .verb "mutate" }}
{{- $queuesAll := $root.Values.config.manageJobsWithoutQueueName }}
{{- $create := list "CREATE" }}
{{- $write := list "CREATE" "UPDATE" }}
{{- $operations := ternary $create $write $mutates }}
{{- $named := include "berth.beforeOrAfter" "berth.namesQueue" }}
{{- $marked := include "berth.beforeOrAfter" "berth.isMarked" }}

{{- $resources := concat (list "clusterqueues" "cohorts" "resourceflavors" "workloads") (ternary list (list "workloads/status") $mutates) }}
{{- $rule := dict "apiGroups" (list "kueue.x-k8s.io") "apiVersions" (list "v1beta2") "resources" $resources "operations" $operations }}
{{- $own := dict "apiGroups" (list "berth.dev") "apiVersions" (list "v1") "resources" (list "capacityreservations" "notificationdestinations" "notificationrules" "pricelists" "budgets") "operations" $write }}
{{- $webhooks := list (dict "name" .verb "rules" (ternary (list $rule) (list $rule $own) $mutates) "condition" "true") }}

{{- /* For jobs and for pods: what Berth is asked to queue, what has its marks, and what a default queue could take. */}}
{{- $jobs := dict "name" "jobs" "asked" (ternary "true" $named (not (empty $queuesAll))) "marked" $marked }}
{{- $_ := set $jobs "rules" (fromJsonArray (include "berth.jobWebhookRules" (dict "root" $root "jobs" $operations "servers" $write))) }}
{{- if not $queuesAll }}{{ $_ := set $jobs "unasked" "oldObject == null" }}{{ end }}
{{- $targets := ternary (list $jobs) list (not (empty $jobs.rules)) }}
{{- if and (include "berth.gatesPods" $root) $mutates }}
  {{- $pods := dict "name" "pods" "asked" (include "berth.hasQueuedParent" .) "marked" "false" }}
  {{- $_ := set $pods "rules" (fromJsonArray (include "berth.podWebhookRules" $create)) }}
  {{- if include "berth.queuesPlainPods" $root }}
    {{- $isBare := printf "!%s" (include "berth.isOwned" (dict "root" $root "owners" (list "apps/DaemonSet" "v1/Node"))) }}
    {{- $_ := set $pods "asked" (printf "(%s || %s || %s)" $pods.asked $named (ternary $isBare "false" (not (empty $queuesAll)))) }}
    {{- $_ := set $pods "marked" (printf "(%s && %s)" $isBare $marked) }}
    {{- if not $queuesAll }}{{ $_ := set $pods "unasked" $isBare }}{{ end }}
  {{- end }}
  {{- $targets = append $targets $pods }}
{{- else if include "berth.gatesPods" $root }}
  {{- $rules := fromJsonArray (include "berth.podWebhookRules" $write) }}
  {{- $webhooks = append $webhooks (dict "name" "validate-pods" "rules" $rules "condition" "true" "label" "kueue.x-k8s.io/managed") }}
{{- end }}

{{- range $targets }}
  {{- $name := printf "%s-%s" $.verb .name }}
  {{- if $root.Values.config.managedJobsNamespaceSelector }}
    {{- $webhooks = append $webhooks (dict "name" $name "rules" .rules "condition" (printf "%s && !%s" .asked .marked) "isNarrowed" true) }}
    {{- $webhooks = append $webhooks (dict "name" (printf "%s-marked-%s" $.verb .name) "rules" .rules "condition" .marked) }}
  {{- else }}
    {{- $webhooks = append $webhooks (dict "name" $name "rules" .rules "condition" (printf "%s || %s" .asked .marked)) }}
  {{- end }}
  {{- if and $mutates .unasked }}
    {{- $condition := printf "%s && !%s && !%s" .unasked .asked .marked }}
    {{- $webhooks = append $webhooks (dict "name" (printf "mutate-unlabelled-%s" .name) "rules" .rules "condition" $condition "isNarrowed" true "failsOpen" true) }}
  {{- end }}
{{- end }}
{{- toJson $webhooks }}
{{- end }}
