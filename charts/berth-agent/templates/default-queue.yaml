{{- /*
A LocalQueue called default takes unlabelled jobs, which Berth's webhook labels. That webhook fails open, since it sees
everybody's jobs and pods. This policy runs inside the API server, and refuses what the webhook should have labelled.
It must never refuse what `is_taken_by_default_queue` in common/control/catalog/default_queue.cpp leaves unlabelled.
*/}}
{{- if and (include "berth.isOnKubernetes" .) (not .Values.config.manageJobsWithoutQueueName) }}
{{- $name := printf "%s-default-queue" (include "berth.name" .) }}
{{- $create := list "CREATE" }}
{{- $rules := fromJsonArray (include "berth.jobWebhookRules" (dict "root" . "jobs" $create "servers" $create)) }}
{{- if include "berth.queuesPlainPods" . }}
{{- $rules = concat $rules (fromJsonArray (include "berth.podWebhookRules" $create)) }}
{{- end }}
{{- if $rules }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
spec:
  # Without the CRD there is no default queue.
  failurePolicy: Ignore
  paramKind: {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue}
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {{ include "berth.namespaceSelector" (dict "root" . "isNarrowed" true) }}
    objectSelector:
      matchExpressions:
        - {key: kueue.x-k8s.io/queue-name, operator: DoesNotExist}
        # Only the pods of an admitted job have this one.
        - {key: kueue.x-k8s.io/podset, operator: DoesNotExist}
    resourceRules:
      {{- toYaml $rules | nindent 6 }}
  matchConditions:
    - name: not-berth-itself
      expression: {{ include "berth.isAnothersRequest" . }}
    - name: not-part-of-another
      {{- $owners := list "apps/DaemonSet" "v1/Node" "v1/Pod" "leaderworkerset.x-k8s.io/LeaderWorkerSet" }}
      expression: {{ printf "!%s && !%s" (include "berth.isOwned" (dict "root" . "owners" $owners)) (include "berth.hasQueuedParent" .) | quote }}
  variables:
    - name: isMadeByAgent
      expression: >-
        params.metadata.?labels['app.kubernetes.io/managed-by'].orValue('') == 'berth-agent'
    - name: isPodOrServer
      expression: request.resource.group in ['', 'apps']
    # Only Berth can tell whether the queue is federated. Until it has, a manager's is taken to be, and a worker's not.
    - name: takesPods
      expression: >-
        {{- $isHub := eq .Chart.Name "berth-hub" }}
        {{ ternary "" "!" $isHub }}params.?status.?conditions.orValue([]).exists(condition,
        condition.type == 'TakesUnlabelledPods' && condition.status == '{{ ternary "True" "False" $isHub }}')
  validations:
    - expression: variables.isMadeByAgent || (variables.isPodOrServer && !variables.takesPods)
      message: >-
        this namespace's LocalQueue "default" takes what names no queue, and {{ include "berth.name" . }} did not
        answer to queue it; try again, or see `kubectl get pods -n {{ .Release.Namespace }}`
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
  # Without a namespace, the queue is looked for in the request's.
  paramRef: {name: default, parameterNotFoundAction: Allow}
{{- end }}
{{- end }}
