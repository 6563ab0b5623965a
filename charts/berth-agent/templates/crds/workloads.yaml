{{- /* Written by berth-crds from the tables in common/api. Do not edit. */ -}}
{{- if and .Values.crds.install (ne (toString .Values.home) "embedded") }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
    {{- include "berth.injection" . | nindent 4 }}
  labels:
    {{- include "berth.labels" . | nindent 4 }}
  name: workloads.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: Workload
    listKind: WorkloadList
    plural: workloads
    shortNames:
    - wl
    - kwl
    - kueueworkload
    - kueueworkloads
    singular: workload
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.queueName
      name: Queue
      type: string
    - jsonPath: .status.lastClusterQueue
      name: Cluster Queue
      type: string
    - jsonPath: .status.lastClusterName
      name: Cluster
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=='QuotaReserved')].status
      name: Quota Reserved
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=='Admitted')].status
      name: Admitted
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=='PodsReady')].status
      name: Pods Ready
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=='Evicted')].status
      name: Evicted
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=='Finished')].status
      name: Finished
      priority: 1
      type: string
    - jsonPath: .status.reason
      name: Reason
      priority: 1
      type: string
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: A request for quota to run one job's pods. Berth makes one for each job that names a queue.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What is asked for.
            properties:
              active:
                default: true
                description: Set to false to stop the workload and keep it out of the queue.
                type: boolean
              maximumExecutionTimeSeconds:
                description: Deactivates the workload once it has been admitted this long in total.
                format: int32
                minimum: 1
                type: integer
              podSets:
                description: The groups of identical pods that are admitted together. Fixed while quota is reserved.
                items:
                  properties:
                    count:
                      default: 1
                      description: How many pods.
                      format: int32
                      minimum: 0
                      type: integer
                    minCount:
                      description: The fewest pods worth starting when quota is short. At most one pod set may have it.
                      format: int32
                      minimum: 0
                      type: integer
                    name:
                      default: main
                      description: Unique within the workload.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    template:
                      description: A pod template. Its requests, node selector, affinity and tolerations decide the quota and flavors it needs.
                      type: object
                      x-kubernetes-map-type: atomic
                      x-kubernetes-preserve-unknown-fields: true
                    topologyRequest:
                      description: How close together the pods must run.
                      properties:
                        podIndexLabel:
                          description: The pod label that holds each pod's rank.
                          maxLength: 317
                          type: string
                        podSetGroupName:
                          description: Pod sets that share this name are placed together, on one flavor.
                          maxLength: 256
                          type: string
                        podSetSliceRequiredTopology:
                          description: The node label of the level that must hold each slice of pods.
                          maxLength: 63
                          type: string
                        podSetSliceSize:
                          description: Pods per slice.
                          format: int32
                          type: integer
                        podsetSliceRequiredTopologyConstraints:
                          description: Nested slices, from the widest level to the narrowest.
                          items:
                            properties:
                              size:
                                description: Pods per slice at this level.
                                format: int32
                                minimum: 1
                                type: integer
                              topology:
                                description: The node label of the level that must hold each slice.
                                maxLength: 63
                                minLength: 1
                                type: string
                            required:
                            - topology
                            - size
                            type: object
                          maxItems: 3
                          type: array
                          x-kubernetes-list-type: atomic
                        preferred:
                          description: The node label of a level to try first. Wider levels are tried if the pods do not fit.
                          maxLength: 63
                          type: string
                        required:
                          description: The node label of a level. All the pods must fit in one of its domains.
                          maxLength: 63
                          type: string
                        subGroupCount:
                          description: How many subgroups there are.
                          format: int32
                          type: integer
                        subGroupIndexLabel:
                          description: The pod label that holds the index of the pod's subgroup, such as a JobSet's job.
                          maxLength: 317
                          type: string
                        unconstrained:
                          description: Lets the pods go wherever there is room, however far apart.
                          type: boolean
                      type: object
                  required:
                  - template
                  type: object
                maxItems: 18
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              preemptionGates:
                description: The workload preempts nothing until each of these is open in its status.
                items:
                  properties:
                    name:
                      description: The gate's name.
                      maxLength: 63
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              priority:
                description: Higher values are admitted first and may preempt lower ones.
                format: int32
                type: integer
              priorityClassRef:
                description: The class that the priority was taken from.
                properties:
                  group:
                    description: The class's API group.
                    enum:
                    - kueue.x-k8s.io
                    - scheduling.k8s.io
                    type: string
                  kind:
                    description: The class's kind, which must belong to that group.
                    enum:
                    - WorkloadPriorityClass
                    - PriorityClass
                    type: string
                  name:
                    description: The class's name.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - group
                - kind
                - name
                type: object
              queueName:
                description: The LocalQueue, in this namespace, to wait in. Fixed while quota is reserved.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
            type: object
          status:
            description: What has been decided.
            properties:
              accumulatedPastExecutionTimeSeconds:
                description: Time spent admitted before the current admission.
                format: int32
                type: integer
              admission:
                description: The quota that the workload holds, if any.
                properties:
                  clusterQueue:
                    description: The ClusterQueue whose quota is reserved.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  podSetAssignments:
                    description: What each pod set was given.
                    items:
                      properties:
                        count:
                          description: How many pods were admitted.
                          format: int32
                          minimum: 0
                          type: integer
                        delayedTopologyRequest:
                          description: Pending while the placement waits for an admission check, such as one that adds nodes.
                          enum:
                          - Pending
                          - Ready
                          type: string
                        flavors:
                          additionalProperties:
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          description: The ResourceFlavor chosen for each resource.
                          type: object
                        name:
                          default: main
                          description: The pod set.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        resourceUsage:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                          description: The quota charged for all its pods together.
                          type: object
                        topologyAssignment:
                          description: Where in the topology the pods go.
                          properties:
                            levels:
                              description: The node labels that identify a domain, widest first.
                              items:
                                maxLength: 317
                                type: string
                              maxItems: 16
                              minItems: 1
                              type: array
                              x-kubernetes-list-type: atomic
                            slices:
                              description: The domains, in groups that are stored compactly.
                              items:
                                properties:
                                  domainCount:
                                    description: How many domains this slice lists.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  podCounts:
                                    description: How many pods go to each domain.
                                    properties:
                                      individual:
                                        description: Pods in each domain, in order.
                                        items:
                                          format: int32
                                          minimum: 1
                                          type: integer
                                        maxItems: 100000
                                        minItems: 1
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      universal:
                                        description: Pods in each domain, if the number is the same for all.
                                        format: int32
                                        minimum: 1
                                        type: integer
                                    type: object
                                  valuesPerLevel:
                                    description: The domains' label values, one entry per level.
                                    items:
                                      properties:
                                        individual:
                                          description: The label value of each domain.
                                          properties:
                                            prefix:
                                              description: Put before every root.
                                              maxLength: 63
                                              type: string
                                            roots:
                                              description: The part that differs, one per domain.
                                              items:
                                                maxLength: 63
                                                type: string
                                              maxItems: 100000
                                              minItems: 1
                                              type: array
                                              x-kubernetes-list-type: atomic
                                            suffix:
                                              description: Put after every root.
                                              maxLength: 63
                                              type: string
                                          required:
                                          - roots
                                          type: object
                                        universal:
                                          description: The label value, if all the domains share it.
                                          maxLength: 63
                                          type: string
                                      type: object
                                    maxItems: 16
                                    minItems: 1
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - domainCount
                                - valuesPerLevel
                                - podCounts
                                type: object
                              maxItems: 1000
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - levels
                          - slices
                          type: object
                      type: object
                    maxItems: 18
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                type: object
              admissionChecks:
                description: The state of each check that the ClusterQueue asks for.
                items:
                  properties:
                    lastTransitionTime:
                      description: When the state last changed.
                      format: date-time
                      type: string
                    message:
                      description: The check's explanation.
                      maxLength: 32768
                      type: string
                    name:
                      description: The AdmissionCheck.
                      maxLength: 316
                      minLength: 1
                      type: string
                    podSetUpdates:
                      description: What the check wants added to the pods when they start.
                      items:
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            description: Added to the pods.
                            type: object
                          labels:
                            additionalProperties:
                              type: string
                            description: Added to the pods.
                            type: object
                          name:
                            description: The pod set.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          nodeSelector:
                            additionalProperties:
                              type: string
                            description: Added to the pods' node selector.
                            type: object
                          tolerations:
                            description: Added to the pods' tolerations.
                            items:
                              properties:
                                effect:
                                  description: The one effect to tolerate. Leave it out for all.
                                  type: string
                                key:
                                  description: The taint to tolerate. Leave it out, with the operator Exists, to tolerate all.
                                  type: string
                                operator:
                                  description: Equal (the default) compares the value; Exists accepts any.
                                  type: string
                                tolerationSeconds:
                                  description: How long a pod may stay after a NoExecute taint appears.
                                  format: int64
                                  type: integer
                                value:
                                  description: The taint's value, for Equal.
                                  type: string
                              type: object
                            maxItems: 8
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - name
                        type: object
                      maxItems: 18
                      type: array
                      x-kubernetes-list-type: atomic
                    requeueAfterSeconds:
                      description: With Retry, how long to wait before queueing again.
                      format: int32
                      minimum: 0
                      type: integer
                    retryCount:
                      description: How often this check has asked for a retry.
                      format: int32
                      minimum: 0
                      type: integer
                    state:
                      description: Ready lets the workload start, Retry sends it back to the queue, and Rejected deactivates it.
                      enum:
                      - Pending
                      - Ready
                      - Retry
                      - Rejected
                      type: string
                  required:
                  - name
                  - state
                  - lastTransitionTime
                  - message
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              attempt:
                description: Tells this try at running the workload from earlier ones.
                type: string
              clusterName:
                description: The worker cluster that it is placed on.
                maxLength: 256
                type: string
              conditions:
                description: Among others QuotaReserved, Admitted, PodsReady, Evicted and Finished.
                items:
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: Why, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The object's metadata.generation when this was judged.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: Why, as one word for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - Unknown
                      - "True"
                      - "False"
                      type: string
                    type:
                      description: What the condition is about.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              lastClusterName:
                description: The worker cluster that it runs on, or finished on.
                type: string
              lastClusterQueue:
                description: The ClusterQueue that it is in, or was in when it finished.
                type: string
              nominatedClusterNames:
                description: The worker clusters that it is offered to.
                items:
                  maxLength: 256
                  type: string
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              phase:
                description: 'A summary of the conditions: Pending, QuotaReserved, Admitted, Inactive or Finished.'
                type: string
              plannedStart:
                description: While it waits with a plan of its queue's backfill.
                properties:
                  clusterName:
                    description: The worker cluster that holds room for it.
                    type: string
                  time:
                    description: It starts by then, unless something of a higher priority comes or the fleet shrinks.
                    format: date-time
                    type: string
                type: object
              preemptionGates:
                description: The position of each preemption gate.
                items:
                  properties:
                    lastTransitionTime:
                      description: When the position last changed.
                      format: date-time
                      type: string
                    name:
                      description: A gate from the spec.
                      maxLength: 63
                      minLength: 1
                      type: string
                    position:
                      description: Closed forbids preempting.
                      enum:
                      - Closed
                      - Open
                      type: string
                  required:
                  - name
                  - position
                  - lastTransitionTime
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              reason:
                description: Why it is in this phase, in a word.
                type: string
              reclaimablePods:
                description: Pods that have finished and given their quota back.
                items:
                  properties:
                    count:
                      description: How many of its pods no longer need quota.
                      format: int32
                      minimum: 0
                      type: integer
                    name:
                      description: The pod set.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                  required:
                  - name
                  - count
                  type: object
                maxItems: 18
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              requeueState:
                description: The back-off after an eviction.
                properties:
                  count:
                    description: How often it has been sent back to the queue with a delay.
                    format: int32
                    minimum: 0
                    type: integer
                  requeueAt:
                    description: When it may be considered again.
                    format: date-time
                    type: string
                type: object
              resourceRequests:
                description: What a waiting workload is asking for.
                items:
                  properties:
                    name:
                      description: The pod set.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    resources:
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                        x-kubernetes-int-or-string: true
                      description: What all its pods need together, after transformations.
                      type: object
                  required:
                  - name
                  type: object
                maxItems: 18
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              schedulingStats:
                description: Counters over the workload's life.
                properties:
                  evictions:
                    description: Evictions so far, by cause.
                    items:
                      properties:
                        count:
                          description: How often it happened.
                          format: int32
                          minimum: 0
                          type: integer
                        reason:
                          description: The reason of the Evicted condition.
                          maxLength: 316
                          type: string
                        underlyingCause:
                          description: A finer cause; may be empty.
                          maxLength: 316
                          type: string
                      required:
                      - reason
                      - underlyingCause
                      - count
                      type: object
                    maxItems: 256
                    type: array
                    x-kubernetes-list-map-keys:
                    - reason
                    - underlyingCause
                    x-kubernetes-list-type: map
                type: object
              setbacks:
                description: The latest attempts that went wrong. The next goes elsewhere if it can.
                items:
                  properties:
                    attempt:
                      description: The attempt, if it was on a worker.
                      type: string
                    cause:
                      description: Such as Unscheduled, PodsRefused, ContainerFault, NodeFault or Retry.
                      type: string
                    cluster:
                      description: That worker.
                      type: string
                    flavors:
                      description: The flavors that it had there.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    message:
                      description: What happened.
                      type: string
                    nodes:
                      description: The nodes that the fault was on.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    time:
                      description: When the attempt was given up.
                      format: date-time
                      type: string
                  required:
                  - cause
                  - time
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              unhealthyNodes:
                description: Assigned nodes that have failed and need replacing.
                items:
                  properties:
                    name:
                      description: The node.
                      maxLength: 63
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
        type: object
    selectableFields:
    - jsonPath: .status.admission.clusterQueue
    - jsonPath: .status.phase
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.queueName
      name: Queue
      type: string
    - jsonPath: .status.lastClusterQueue
      name: Cluster Queue
      type: string
    - jsonPath: .status.lastClusterName
      name: Cluster
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=='QuotaReserved')].status
      name: Quota Reserved
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=='Admitted')].status
      name: Admitted
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=='PodsReady')].status
      name: Pods Ready
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=='Evicted')].status
      name: Evicted
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=='Finished')].status
      name: Finished
      priority: 1
      type: string
    - jsonPath: .status.reason
      name: Reason
      priority: 1
      type: string
    deprecated: true
    deprecationWarning: kueue.x-k8s.io/v1beta1 is deprecated; use kueue.x-k8s.io/v1beta2
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A request for quota to run one job's pods. Berth makes one for each job that names a queue.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What is asked for.
            properties:
              active:
                default: true
                description: Set to false to stop the workload and keep it out of the queue.
                type: boolean
              maximumExecutionTimeSeconds:
                description: Deactivates the workload once it has been admitted this long in total.
                format: int32
                minimum: 1
                type: integer
              podSets:
                description: The groups of identical pods that are admitted together. Fixed while quota is reserved.
                items:
                  properties:
                    count:
                      default: 1
                      description: How many pods.
                      format: int32
                      minimum: 0
                      type: integer
                    minCount:
                      description: The fewest pods worth starting when quota is short. At most one pod set may have it.
                      format: int32
                      minimum: 0
                      type: integer
                    name:
                      default: main
                      description: Unique within the workload.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    template:
                      description: A pod template. Its requests, node selector, affinity and tolerations decide the quota and flavors it needs.
                      type: object
                      x-kubernetes-map-type: atomic
                      x-kubernetes-preserve-unknown-fields: true
                    topologyRequest:
                      description: How close together the pods must run.
                      properties:
                        podIndexLabel:
                          description: The pod label that holds each pod's rank.
                          maxLength: 317
                          type: string
                        podSetGroupName:
                          description: Pod sets that share this name are placed together, on one flavor.
                          maxLength: 256
                          type: string
                        podSetSliceRequiredTopology:
                          description: The node label of the level that must hold each slice of pods.
                          maxLength: 63
                          type: string
                        podSetSliceSize:
                          description: Pods per slice.
                          format: int32
                          type: integer
                        podsetSliceRequiredTopologyConstraints:
                          description: Nested slices, from the widest level to the narrowest.
                          items:
                            properties:
                              size:
                                description: Pods per slice at this level.
                                format: int32
                                minimum: 1
                                type: integer
                              topology:
                                description: The node label of the level that must hold each slice.
                                maxLength: 63
                                minLength: 1
                                type: string
                            required:
                            - topology
                            - size
                            type: object
                          maxItems: 3
                          type: array
                          x-kubernetes-list-type: atomic
                        preferred:
                          description: The node label of a level to try first. Wider levels are tried if the pods do not fit.
                          maxLength: 63
                          type: string
                        required:
                          description: The node label of a level. All the pods must fit in one of its domains.
                          maxLength: 63
                          type: string
                        subGroupCount:
                          description: How many subgroups there are.
                          format: int32
                          type: integer
                        subGroupIndexLabel:
                          description: The pod label that holds the index of the pod's subgroup, such as a JobSet's job.
                          maxLength: 317
                          type: string
                        unconstrained:
                          description: Lets the pods go wherever there is room, however far apart.
                          type: boolean
                      type: object
                  required:
                  - template
                  type: object
                maxItems: 18
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              preemptionGates:
                description: The workload preempts nothing until each of these is open in its status.
                items:
                  properties:
                    name:
                      description: The gate's name.
                      maxLength: 63
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              priority:
                description: Higher values are admitted first and may preempt lower ones.
                format: int32
                type: integer
              priorityClassName:
                description: The class that the priority was taken from.
                maxLength: 253
                minLength: 1
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              priorityClassSource:
                default: ""
                description: Whether priorityClassName names a WorkloadPriorityClass or a pod PriorityClass.
                enum:
                - kueue.x-k8s.io/workloadpriorityclass
                - scheduling.k8s.io/priorityclass
                - ""
                type: string
              queueName:
                description: The LocalQueue, in this namespace, to wait in. Fixed while quota is reserved.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
            type: object
          status:
            description: What has been decided.
            properties:
              accumulatedPastExexcutionTimeSeconds:
                description: Time spent admitted before the current admission.
                format: int32
                type: integer
              admission:
                description: The quota that the workload holds, if any.
                properties:
                  clusterQueue:
                    description: The ClusterQueue whose quota is reserved.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  podSetAssignments:
                    description: What each pod set was given.
                    items:
                      properties:
                        count:
                          description: How many pods were admitted.
                          format: int32
                          minimum: 0
                          type: integer
                        delayedTopologyRequest:
                          description: Pending while the placement waits for an admission check, such as one that adds nodes.
                          enum:
                          - Pending
                          - Ready
                          type: string
                        flavors:
                          additionalProperties:
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          description: The ResourceFlavor chosen for each resource.
                          type: object
                        name:
                          default: main
                          description: The pod set.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        resourceUsage:
                          additionalProperties:
                            anyOf:
                            - type: integer
                            - type: string
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                          description: The quota charged for all its pods together.
                          type: object
                        topologyAssignment:
                          description: Where in the topology the pods go.
                          properties:
                            domains:
                              description: The domains that get pods.
                              items:
                                properties:
                                  count:
                                    description: How many pods go there.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  values:
                                    description: Its value at each level.
                                    items:
                                      type: string
                                    maxItems: 16
                                    minItems: 1
                                    type: array
                                required:
                                - values
                                - count
                                type: object
                              type: array
                            levels:
                              description: The node labels that identify a domain, widest first.
                              items:
                                maxLength: 317
                                type: string
                              maxItems: 16
                              minItems: 1
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - levels
                          - domains
                          type: object
                      type: object
                    maxItems: 18
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                type: object
              admissionChecks:
                description: The state of each check that the ClusterQueue asks for.
                items:
                  properties:
                    lastTransitionTime:
                      description: When the state last changed.
                      format: date-time
                      type: string
                    message:
                      description: The check's explanation.
                      maxLength: 32768
                      type: string
                    name:
                      description: The AdmissionCheck.
                      maxLength: 316
                      minLength: 1
                      type: string
                    podSetUpdates:
                      description: What the check wants added to the pods when they start.
                      items:
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            description: Added to the pods.
                            type: object
                          labels:
                            additionalProperties:
                              type: string
                            description: Added to the pods.
                            type: object
                          name:
                            description: The pod set.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          nodeSelector:
                            additionalProperties:
                              type: string
                            description: Added to the pods' node selector.
                            type: object
                          tolerations:
                            description: Added to the pods' tolerations.
                            items:
                              properties:
                                effect:
                                  description: The one effect to tolerate. Leave it out for all.
                                  type: string
                                key:
                                  description: The taint to tolerate. Leave it out, with the operator Exists, to tolerate all.
                                  type: string
                                operator:
                                  description: Equal (the default) compares the value; Exists accepts any.
                                  type: string
                                tolerationSeconds:
                                  description: How long a pod may stay after a NoExecute taint appears.
                                  format: int64
                                  type: integer
                                value:
                                  description: The taint's value, for Equal.
                                  type: string
                              type: object
                            maxItems: 8
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - name
                        type: object
                      maxItems: 18
                      type: array
                      x-kubernetes-list-type: atomic
                    requeueAfterSeconds:
                      description: With Retry, how long to wait before queueing again.
                      format: int32
                      minimum: 0
                      type: integer
                    retryCount:
                      description: How often this check has asked for a retry.
                      format: int32
                      minimum: 0
                      type: integer
                    state:
                      description: Ready lets the workload start, Retry sends it back to the queue, and Rejected deactivates it.
                      enum:
                      - Pending
                      - Ready
                      - Retry
                      - Rejected
                      type: string
                  required:
                  - name
                  - state
                  - lastTransitionTime
                  - message
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              attempt:
                description: Tells this try at running the workload from earlier ones.
                type: string
              clusterName:
                description: The worker cluster that it is placed on.
                maxLength: 256
                type: string
              conditions:
                description: Among others QuotaReserved, Admitted, PodsReady, Evicted and Finished.
                items:
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: Why, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The object's metadata.generation when this was judged.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: Why, as one word for programs.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - Unknown
                      - "True"
                      - "False"
                      type: string
                    type:
                      description: What the condition is about.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              lastClusterName:
                description: The worker cluster that it runs on, or finished on.
                type: string
              lastClusterQueue:
                description: The ClusterQueue that it is in, or was in when it finished.
                type: string
              nominatedClusterNames:
                description: The worker clusters that it is offered to.
                items:
                  maxLength: 256
                  type: string
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              phase:
                description: 'A summary of the conditions: Pending, QuotaReserved, Admitted, Inactive or Finished.'
                type: string
              plannedStart:
                description: While it waits with a plan of its queue's backfill.
                properties:
                  clusterName:
                    description: The worker cluster that holds room for it.
                    type: string
                  time:
                    description: It starts by then, unless something of a higher priority comes or the fleet shrinks.
                    format: date-time
                    type: string
                type: object
              preemptionGates:
                description: The position of each preemption gate.
                items:
                  properties:
                    lastTransitionTime:
                      description: When the position last changed.
                      format: date-time
                      type: string
                    name:
                      description: A gate from the spec.
                      maxLength: 63
                      minLength: 1
                      type: string
                    position:
                      description: Closed forbids preempting.
                      enum:
                      - Closed
                      - Open
                      type: string
                  required:
                  - name
                  - position
                  - lastTransitionTime
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              reason:
                description: Why it is in this phase, in a word.
                type: string
              reclaimablePods:
                description: Pods that have finished and given their quota back.
                items:
                  properties:
                    count:
                      description: How many of its pods no longer need quota.
                      format: int32
                      minimum: 0
                      type: integer
                    name:
                      description: The pod set.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                  required:
                  - name
                  - count
                  type: object
                maxItems: 18
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              requeueState:
                description: The back-off after an eviction.
                properties:
                  count:
                    description: How often it has been sent back to the queue with a delay.
                    format: int32
                    minimum: 0
                    type: integer
                  requeueAt:
                    description: When it may be considered again.
                    format: date-time
                    type: string
                type: object
              resourceRequests:
                description: What a waiting workload is asking for.
                items:
                  properties:
                    name:
                      description: The pod set.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    resources:
                      additionalProperties:
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                        x-kubernetes-int-or-string: true
                      description: What all its pods need together, after transformations.
                      type: object
                  required:
                  - name
                  type: object
                maxItems: 18
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              schedulingStats:
                description: Counters over the workload's life.
                properties:
                  evictions:
                    description: Evictions so far, by cause.
                    items:
                      properties:
                        count:
                          description: How often it happened.
                          format: int32
                          minimum: 0
                          type: integer
                        reason:
                          description: The reason of the Evicted condition.
                          maxLength: 316
                          type: string
                        underlyingCause:
                          description: A finer cause; may be empty.
                          maxLength: 316
                          type: string
                      required:
                      - reason
                      - underlyingCause
                      - count
                      type: object
                    maxItems: 256
                    type: array
                    x-kubernetes-list-map-keys:
                    - reason
                    - underlyingCause
                    x-kubernetes-list-type: map
                type: object
              setbacks:
                description: The latest attempts that went wrong. The next goes elsewhere if it can.
                items:
                  properties:
                    attempt:
                      description: The attempt, if it was on a worker.
                      type: string
                    cause:
                      description: Such as Unscheduled, PodsRefused, ContainerFault, NodeFault or Retry.
                      type: string
                    cluster:
                      description: That worker.
                      type: string
                    flavors:
                      description: The flavors that it had there.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    message:
                      description: What happened.
                      type: string
                    nodes:
                      description: The nodes that the fault was on.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    time:
                      description: When the attempt was given up.
                      format: date-time
                      type: string
                  required:
                  - cause
                  - time
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              unhealthyNodes:
                description: Assigned nodes that have failed and need replacing.
                items:
                  properties:
                    name:
                      description: The node.
                      maxLength: 63
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:
        {{- include "berth.webhookClientConfig" (dict "root" . "path" "/convert") | nindent 8 }}
{{- end }}
