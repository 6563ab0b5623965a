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
  name: clusterqueues.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: ClusterQueue
    listKind: ClusterQueueList
    plural: clusterqueues
    shortNames:
    - cq
    singular: clusterqueue
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cohortName
      name: Cohort
      type: string
    - jsonPath: .status.pendingWorkloads
      name: Pending Workloads
      type: integer
    - jsonPath: .status.admittedWorkloads
      name: Admitted Workloads
      type: integer
    - jsonPath: .status.conditions[?(@.type=='Active')].status
      name: Active
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.queueingStrategy
      name: Strategy
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=='Active')].reason
      name: Reason
      priority: 1
      type: string
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: A pool of quota, and the rules for admitting workloads to it.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The quota and the rules.
            properties:
              admissionChecksStrategy:
                description: Checks that must pass after quota is reserved and before a workload starts.
                properties:
                  admissionChecks:
                    description: The checks, and where each applies.
                    items:
                      properties:
                        name:
                          description: The AdmissionCheck.
                          maxLength: 316
                          minLength: 1
                          type: string
                        onFlavors:
                          description: Applies the check only to workloads given one of these flavors. Empty means all.
                          items:
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: set
                      required:
                      - name
                      type: object
                    maxItems: 64
                    minItems: 1
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                required:
                - admissionChecks
                type: object
              admissionScope:
                description: Fairness between this queue's LocalQueues.
                properties:
                  admissionMode:
                    description: Whether LocalQueues that have used less go first.
                    enum:
                    - UsageBasedAdmissionFairSharing
                    - NoAdmissionFairSharing
                    type: string
                required:
                - admissionMode
                type: object
              backfill:
                description: Lets short jobs go first, and holds room from a planned time for those that have waited long.
                properties:
                  planAfter:
                    description: A job of one pod gets a plan once it has waited for this, 12h if left out, and for its run limit.
                    type: string
                type: object
              cohortName:
                description: The cohort in which it lends and borrows unused quota.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              concurrentAdmissionPolicy:
                description: Tries a workload on several flavors at once. Cannot be changed.
                properties:
                  migration:
                    description: What happens after the first flavor admits the workload.
                    properties:
                      constraints:
                        description: Limits on such moves.
                        properties:
                          lastAcceptableFlavorName:
                            description: A running workload moves only to this flavor or one listed before it.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        type: object
                      mode:
                        description: Whether a running workload moves when a more preferred flavor has room.
                        enum:
                        - TryPreferredFlavors
                        - RetainFirstAdmission
                        type: string
                    required:
                    - mode
                    type: object
                required:
                - migration
                type: object
              fairSharing:
                description: Used when fair sharing is on in the configuration.
                properties:
                  weight:
                    anyOf:
                    - type: integer
                    - type: string
                    default: 1
                    description: The size of its fair share relative to its siblings; 1 if left out. With 0 it always comes last.
                    pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                    x-kubernetes-int-or-string: true
                type: object
              flavorFungibility:
                default: {}
                description: When to stop looking for a better flavor.
                properties:
                  preference:
                    description: Which to choose when every flavor needs one or the other.
                    enum:
                    - BorrowingOverPreemption
                    - PreemptionOverBorrowing
                    type: string
                  whenCanBorrow:
                    default: MayStopSearch
                    description: Whether to settle for a flavor that fits only by borrowing.
                    enum:
                    - MayStopSearch
                    - TryNextFlavor
                    type: string
                  whenCanPreempt:
                    default: TryNextFlavor
                    description: Whether to settle for a flavor that fits only by preempting.
                    enum:
                    - MayStopSearch
                    - TryNextFlavor
                    type: string
                type: object
                x-kubernetes-validations:
                - fieldPath: .preference
                  message: needs both whenCanBorrow and whenCanPreempt to be TryNextFlavor
                  rule: '!has(self.preference) || (self.whenCanBorrow == ''TryNextFlavor'' && self.whenCanPreempt == ''TryNextFlavor'')'
              minimumRunTime:
                description: How long its jobs run before they may be preempted.
                properties:
                  againstPriority:
                    description: Before a job of the same ClusterQueue may preempt it.
                    type: string
                  againstReclaim:
                    description: Before a job of another ClusterQueue may.
                    type: string
                type: object
              namespaceSelector:
                description: 'The namespaces that may use this queue: all with {}, and none if left out.'
                properties:
                  matchExpressions:
                    description: Tests on labels that must all pass.
                    items:
                      properties:
                        key:
                          description: The label to look at.
                          type: string
                        operator:
                          description: In, NotIn, Exists or DoesNotExist.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          - Gt
                          - Lt
                          type: string
                        values:
                          description: At least one for In and NotIn, and none for the others.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: Labels that must all be present with these values.
                    type: object
                type: object
              perUser:
                description: Limits for each user, and fairness between them.
                properties:
                  fairOrder:
                    description: Among jobs of one priority, those of whoever has used least go first.
                    properties:
                      halfLife:
                        default: 24h
                        description: After this long, earlier use counts half.
                        type: string
                    type: object
                  maxPriority:
                    description: The highest priority that a user without a grant may give a job.
                    format: int32
                    type: integer
                  maxResources:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-int-or-string: true
                    description: The most that one user's jobs may hold at a time, over all flavors.
                    type: object
                  maxWaiting:
                    description: A user who has so many jobs waiting can submit no more.
                    format: int32
                    minimum: 1
                    type: integer
                  priorityGrants:
                    description: Who may go above maxPriority.
                    items:
                      properties:
                        groups:
                          description: Everybody in one of these.
                          items:
                            maxLength: 512
                            minLength: 1
                            type: string
                          maxItems: 1000
                          type: array
                          x-kubernetes-list-type: atomic
                        maxPriority:
                          description: The highest priority that they may give. Left out, any.
                          format: int32
                          type: integer
                        users:
                          description: By the names with which they sign in.
                          items:
                            maxLength: 512
                            minLength: 1
                            type: string
                          maxItems: 1000
                          type: array
                          x-kubernetes-list-type: atomic
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              preemption:
                default: {}
                description: Whom a waiting workload may evict to make room.
                properties:
                  borrowWithinCohort:
                    default: {}
                    description: Preempting in order to borrow. Not used with fair sharing.
                    properties:
                      maxPriorityThreshold:
                        description: Spares workloads of a priority above this.
                        format: int32
                        type: integer
                      policy:
                        default: Never
                        description: Whom in other queues a workload may preempt although it will borrow.
                        enum:
                        - Never
                        - LowerPriority
                        type: string
                    type: object
                  reclaimWithinCohort:
                    default: Never
                    description: Which borrowers in the cohort may be preempted to take this queue's own quota back.
                    enum:
                    - Never
                    - LowerPriority
                    - Any
                    type: string
                  withinClusterQueue:
                    default: Never
                    description: Which workloads of this same queue may be preempted.
                    enum:
                    - Never
                    - LowerPriority
                    - LowerOrNewerEqualPriority
                    type: string
                type: object
                x-kubernetes-validations:
                - message: borrowWithinCohort.policy must be Never while reclaimWithinCohort is Never
                  rule: '!has(self.borrowWithinCohort) || self.borrowWithinCohort.policy == ''Never'' || self.reclaimWithinCohort != ''Never'''
              queueingStrategy:
                default: BestEffortFIFO
                description: With StrictFIFO a workload that does not fit holds up those behind it; with BestEffortFIFO they may pass.
                enum:
                - StrictFIFO
                - BestEffortFIFO
                type: string
              reclaimDelay:
                description: Spares its jobs from other queues for longer, the more they would lose.
                properties:
                  max:
                    description: The longest that a job of another ClusterQueue waits for this.
                    type: string
                  percent:
                    description: Of the time for which the job had run, or run since its checkpoint.
                    format: int32
                    minimum: 0
                    type: integer
                required:
                - percent
                - max
                type: object
              resourceGroups:
                description: The quota. A resource or flavor may appear in one group only.
                items:
                  properties:
                    coveredResources:
                      description: Resources that a pod set takes from one and the same flavor.
                      items:
                        type: string
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    flavors:
                      description: The flavors that offer them, in the order they are tried.
                      items:
                        properties:
                          name:
                            description: The ResourceFlavor.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          resources:
                            description: One quota for each covered resource, in the same order.
                            items:
                              properties:
                                borrowingLimit:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: The most that may be borrowed on top of that. No limit if left out. Needs a cohort.
                                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                                lendingLimit:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: The most that others may borrow from here. No limit if left out. Needs a cohort.
                                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                                name:
                                  description: The resource, such as cpu or nvidia.com/gpu.
                                  type: string
                                nominalQuota:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: The amount owned here.
                                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                              required:
                              - name
                              - nominalQuota
                              type: object
                            maxItems: 64
                            minItems: 1
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                        required:
                        - name
                        - resources
                        type: object
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - coveredResources
                  - flavors
                  type: object
                  x-kubernetes-validations:
                  - message: every flavor must list as many resources as coveredResources has
                    rule: self.flavors.all(f, size(f.resources) == size(self.coveredResources))
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              runLimit:
                description: How long its jobs may run.
                properties:
                  default:
                    description: The run limit of a job that gives none. Left out, it is max.
                    type: string
                  max:
                    description: A job with a longer limit is refused.
                    type: string
                type: object
              stopPolicy:
                default: None
                description: Hold admits nothing new. HoldAndDrain also evicts what is running.
                enum:
                - None
                - Hold
                - HoldAndDrain
                type: string
            type: object
          status:
            description: What waits here and what is in use.
            properties:
              admittedWorkloads:
                description: How many are admitted and not finished.
                format: int32
                type: integer
              conditions:
                description: Active says whether it can admit workloads, and if not, why.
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
              effectiveQuotas:
                description: Computed quota, which counts in place of spec.resourceGroups.
                properties:
                  orchestratorRef:
                    description: The object on whose account they are computed.
                    properties:
                      apiGroup:
                        description: Its API group.
                        type: string
                      kind:
                        description: Its kind.
                        type: string
                      name:
                        description: Its name.
                        type: string
                    required:
                    - apiGroup
                    - kind
                    - name
                    type: object
                  resourceGroups:
                    description: As in the spec.
                    items:
                      properties:
                        coveredResources:
                          description: Resources that a pod set takes from one and the same flavor.
                          items:
                            type: string
                          maxItems: 64
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                        flavors:
                          description: The flavors that offer them, in the order they are tried.
                          items:
                            properties:
                              name:
                                description: The ResourceFlavor.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              resources:
                                description: One quota for each covered resource, in the same order.
                                items:
                                  properties:
                                    borrowingLimit:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: The most that may be borrowed on top of that. No limit if left out. Needs a cohort.
                                      pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                      x-kubernetes-int-or-string: true
                                    lendingLimit:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: The most that others may borrow from here. No limit if left out. Needs a cohort.
                                      pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                      x-kubernetes-int-or-string: true
                                    name:
                                      description: The resource, such as cpu or nvidia.com/gpu.
                                      type: string
                                    nominalQuota:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: The amount owned here.
                                      pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - name
                                  - nominalQuota
                                  type: object
                                maxItems: 64
                                minItems: 1
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                            required:
                            - name
                            - resources
                            type: object
                          maxItems: 64
                          minItems: 1
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                      required:
                      - coveredResources
                      - flavors
                      type: object
                      x-kubernetes-validations:
                      - message: every flavor must list as many resources as coveredResources has
                        rule: self.flavors.all(f, size(f.resources) == size(self.coveredResources))
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - orchestratorRef
                type: object
              fairSharing:
                description: Present when fair sharing is on.
                properties:
                  weightedShare:
                    description: Its largest borrowed share of any resource, in thousandths, divided by its weight.
                    format: int64
                    type: integer
                required:
                - weightedShare
                type: object
              flavorsReservation:
                description: Quota held by workloads with a reservation.
                items:
                  properties:
                    name:
                      description: The ResourceFlavor.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    resources:
                      description: Its use, by resource.
                      items:
                        properties:
                          borrowed:
                            anyOf:
                            - type: integer
                            - type: string
                            description: The part above the nominal quota.
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                          name:
                            description: The resource.
                            type: string
                          total:
                            anyOf:
                            - type: integer
                            - type: string
                            description: The amount in use, with what is borrowed.
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - name
                  - resources
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              flavorsUsage:
                description: Quota held by admitted workloads.
                items:
                  properties:
                    name:
                      description: The ResourceFlavor.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    resources:
                      description: Its use, by resource.
                      items:
                        properties:
                          borrowed:
                            anyOf:
                            - type: integer
                            - type: string
                            description: The part above the nominal quota.
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                          name:
                            description: The resource.
                            type: string
                          total:
                            anyOf:
                            - type: integer
                            - type: string
                            description: The amount in use, with what is borrowed.
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - name
                  - resources
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              pendingWorkloads:
                description: How many wait for quota.
                format: int32
                type: integer
              reservingWorkloads:
                description: How many hold quota.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.cohort
      name: Cohort
      type: string
    - jsonPath: .status.pendingWorkloads
      name: Pending Workloads
      type: integer
    - jsonPath: .status.admittedWorkloads
      name: Admitted Workloads
      type: integer
    - jsonPath: .status.conditions[?(@.type=='Active')].status
      name: Active
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.queueingStrategy
      name: Strategy
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=='Active')].reason
      name: Reason
      priority: 1
      type: string
    deprecated: true
    deprecationWarning: kueue.x-k8s.io/v1beta1 is deprecated; use kueue.x-k8s.io/v1beta2
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A pool of quota, and the rules for admitting workloads to it.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The quota and the rules.
            properties:
              admissionChecks:
                description: AdmissionChecks for every flavor. Stored as admissionChecksStrategy, which it replaces.
                items:
                  maxLength: 316
                  type: string
                maxItems: 64
                type: array
              admissionChecksStrategy:
                description: Checks that must pass after quota is reserved and before a workload starts.
                properties:
                  admissionChecks:
                    description: The checks, and where each applies.
                    items:
                      properties:
                        name:
                          description: The AdmissionCheck.
                          maxLength: 316
                          minLength: 1
                          type: string
                        onFlavors:
                          description: Applies the check only to workloads given one of these flavors. Empty means all.
                          items:
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: set
                      required:
                      - name
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                type: object
              admissionScope:
                description: Fairness between this queue's LocalQueues.
                properties:
                  admissionMode:
                    description: Whether LocalQueues that have used less go first.
                    enum:
                    - UsageBasedAdmissionFairSharing
                    - NoAdmissionFairSharing
                    type: string
                required:
                - admissionMode
                type: object
              backfill:
                description: Lets short jobs go first, and holds room from a planned time for those that have waited long.
                properties:
                  planAfter:
                    description: A job of one pod gets a plan once it has waited for this, 12h if left out, and for its run limit.
                    type: string
                type: object
              cohort:
                description: The cohort in which it lends and borrows unused quota.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              concurrentAdmissionPolicy:
                description: Tries a workload on several flavors at once. Cannot be changed.
                properties:
                  migration:
                    description: What happens after the first flavor admits the workload.
                    properties:
                      constraints:
                        description: Limits on such moves.
                        properties:
                          lastAcceptableFlavorName:
                            description: A running workload moves only to this flavor or one listed before it.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        type: object
                      mode:
                        description: Whether a running workload moves when a more preferred flavor has room.
                        enum:
                        - TryPreferredFlavors
                        - RetainFirstAdmission
                        type: string
                    required:
                    - mode
                    type: object
                required:
                - migration
                type: object
              fairSharing:
                description: Used when fair sharing is on in the configuration.
                properties:
                  weight:
                    anyOf:
                    - type: integer
                    - type: string
                    default: 1
                    description: The size of its fair share relative to its siblings; 1 if left out. With 0 it always comes last.
                    pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                    x-kubernetes-int-or-string: true
                type: object
              flavorFungibility:
                default: {}
                description: When to stop looking for a better flavor.
                properties:
                  preference:
                    description: Which to choose when every flavor needs one or the other.
                    enum:
                    - BorrowingOverPreemption
                    - PreemptionOverBorrowing
                    type: string
                  whenCanBorrow:
                    default: MayStopSearch
                    description: Whether to settle for a flavor that fits only by borrowing.
                    enum:
                    - MayStopSearch
                    - TryNextFlavor
                    - Borrow
                    type: string
                  whenCanPreempt:
                    default: TryNextFlavor
                    description: Whether to settle for a flavor that fits only by preempting.
                    enum:
                    - MayStopSearch
                    - TryNextFlavor
                    - Preempt
                    type: string
                type: object
                x-kubernetes-validations:
                - fieldPath: .preference
                  message: needs both whenCanBorrow and whenCanPreempt to be TryNextFlavor
                  rule: '!has(self.preference) || (self.whenCanBorrow == ''TryNextFlavor'' && self.whenCanPreempt == ''TryNextFlavor'')'
              minimumRunTime:
                description: How long its jobs run before they may be preempted.
                properties:
                  againstPriority:
                    description: Before a job of the same ClusterQueue may preempt it.
                    type: string
                  againstReclaim:
                    description: Before a job of another ClusterQueue may.
                    type: string
                type: object
              namespaceSelector:
                description: 'The namespaces that may use this queue: all with {}, and none if left out.'
                properties:
                  matchExpressions:
                    description: Tests on labels that must all pass.
                    items:
                      properties:
                        key:
                          description: The label to look at.
                          type: string
                        operator:
                          description: In, NotIn, Exists or DoesNotExist.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          - Gt
                          - Lt
                          type: string
                        values:
                          description: At least one for In and NotIn, and none for the others.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: Labels that must all be present with these values.
                    type: object
                type: object
              perUser:
                description: Limits for each user, and fairness between them.
                properties:
                  fairOrder:
                    description: Among jobs of one priority, those of whoever has used least go first.
                    properties:
                      halfLife:
                        default: 24h
                        description: After this long, earlier use counts half.
                        type: string
                    type: object
                  maxPriority:
                    description: The highest priority that a user without a grant may give a job.
                    format: int32
                    type: integer
                  maxResources:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-int-or-string: true
                    description: The most that one user's jobs may hold at a time, over all flavors.
                    type: object
                  maxWaiting:
                    description: A user who has so many jobs waiting can submit no more.
                    format: int32
                    minimum: 1
                    type: integer
                  priorityGrants:
                    description: Who may go above maxPriority.
                    items:
                      properties:
                        groups:
                          description: Everybody in one of these.
                          items:
                            maxLength: 512
                            minLength: 1
                            type: string
                          maxItems: 1000
                          type: array
                          x-kubernetes-list-type: atomic
                        maxPriority:
                          description: The highest priority that they may give. Left out, any.
                          format: int32
                          type: integer
                        users:
                          description: By the names with which they sign in.
                          items:
                            maxLength: 512
                            minLength: 1
                            type: string
                          maxItems: 1000
                          type: array
                          x-kubernetes-list-type: atomic
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              preemption:
                default: {}
                description: Whom a waiting workload may evict to make room.
                properties:
                  borrowWithinCohort:
                    default: {}
                    description: Preempting in order to borrow. Not used with fair sharing.
                    properties:
                      maxPriorityThreshold:
                        description: Spares workloads of a priority above this.
                        format: int32
                        type: integer
                      policy:
                        default: Never
                        description: Whom in other queues a workload may preempt although it will borrow.
                        enum:
                        - Never
                        - LowerPriority
                        type: string
                    type: object
                  reclaimWithinCohort:
                    default: Never
                    description: Which borrowers in the cohort may be preempted to take this queue's own quota back.
                    enum:
                    - Never
                    - LowerPriority
                    - Any
                    type: string
                  withinClusterQueue:
                    default: Never
                    description: Which workloads of this same queue may be preempted.
                    enum:
                    - Never
                    - LowerPriority
                    - LowerOrNewerEqualPriority
                    type: string
                type: object
                x-kubernetes-validations:
                - message: borrowWithinCohort.policy must be Never while reclaimWithinCohort is Never
                  rule: '!has(self.borrowWithinCohort) || self.borrowWithinCohort.policy == ''Never'' || self.reclaimWithinCohort != ''Never'''
              queueingStrategy:
                default: BestEffortFIFO
                description: With StrictFIFO a workload that does not fit holds up those behind it; with BestEffortFIFO they may pass.
                enum:
                - StrictFIFO
                - BestEffortFIFO
                type: string
              reclaimDelay:
                description: Spares its jobs from other queues for longer, the more they would lose.
                properties:
                  max:
                    description: The longest that a job of another ClusterQueue waits for this.
                    type: string
                  percent:
                    description: Of the time for which the job had run, or run since its checkpoint.
                    format: int32
                    minimum: 0
                    type: integer
                required:
                - percent
                - max
                type: object
              resourceGroups:
                description: The quota. A resource or flavor may appear in one group only.
                items:
                  properties:
                    coveredResources:
                      description: Resources that a pod set takes from one and the same flavor.
                      items:
                        type: string
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    flavors:
                      description: The flavors that offer them, in the order they are tried.
                      items:
                        properties:
                          name:
                            description: The ResourceFlavor.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          resources:
                            description: One quota for each covered resource, in the same order.
                            items:
                              properties:
                                borrowingLimit:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: The most that may be borrowed on top of that. No limit if left out. Needs a cohort.
                                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                                lendingLimit:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: The most that others may borrow from here. No limit if left out. Needs a cohort.
                                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                                name:
                                  description: The resource, such as cpu or nvidia.com/gpu.
                                  type: string
                                nominalQuota:
                                  anyOf:
                                  - type: integer
                                  - type: string
                                  description: The amount owned here.
                                  pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-int-or-string: true
                              required:
                              - name
                              - nominalQuota
                              type: object
                            maxItems: 64
                            minItems: 1
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            x-kubernetes-list-type: map
                        required:
                        - name
                        - resources
                        type: object
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - coveredResources
                  - flavors
                  type: object
                  x-kubernetes-validations:
                  - message: every flavor must list as many resources as coveredResources has
                    rule: self.flavors.all(f, size(f.resources) == size(self.coveredResources))
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              runLimit:
                description: How long its jobs may run.
                properties:
                  default:
                    description: The run limit of a job that gives none. Left out, it is max.
                    type: string
                  max:
                    description: A job with a longer limit is refused.
                    type: string
                type: object
              stopPolicy:
                default: None
                description: Hold admits nothing new. HoldAndDrain also evicts what is running.
                enum:
                - None
                - Hold
                - HoldAndDrain
                type: string
            type: object
          status:
            description: What waits here and what is in use.
            properties:
              admittedWorkloads:
                description: How many are admitted and not finished.
                format: int32
                type: integer
              conditions:
                description: Active says whether it can admit workloads, and if not, why.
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
              effectiveQuotas:
                description: Computed quota, which counts in place of spec.resourceGroups.
                properties:
                  orchestratorRef:
                    description: The object on whose account they are computed.
                    properties:
                      apiGroup:
                        description: Its API group.
                        type: string
                      kind:
                        description: Its kind.
                        type: string
                      name:
                        description: Its name.
                        type: string
                    required:
                    - apiGroup
                    - kind
                    - name
                    type: object
                  resourceGroups:
                    description: As in the spec.
                    items:
                      properties:
                        coveredResources:
                          description: Resources that a pod set takes from one and the same flavor.
                          items:
                            type: string
                          maxItems: 64
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                        flavors:
                          description: The flavors that offer them, in the order they are tried.
                          items:
                            properties:
                              name:
                                description: The ResourceFlavor.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              resources:
                                description: One quota for each covered resource, in the same order.
                                items:
                                  properties:
                                    borrowingLimit:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: The most that may be borrowed on top of that. No limit if left out. Needs a cohort.
                                      pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                      x-kubernetes-int-or-string: true
                                    lendingLimit:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: The most that others may borrow from here. No limit if left out. Needs a cohort.
                                      pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                      x-kubernetes-int-or-string: true
                                    name:
                                      description: The resource, such as cpu or nvidia.com/gpu.
                                      type: string
                                    nominalQuota:
                                      anyOf:
                                      - type: integer
                                      - type: string
                                      description: The amount owned here.
                                      pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                                      x-kubernetes-int-or-string: true
                                  required:
                                  - name
                                  - nominalQuota
                                  type: object
                                maxItems: 64
                                minItems: 1
                                type: array
                                x-kubernetes-list-map-keys:
                                - name
                                x-kubernetes-list-type: map
                            required:
                            - name
                            - resources
                            type: object
                          maxItems: 64
                          minItems: 1
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                      required:
                      - coveredResources
                      - flavors
                      type: object
                      x-kubernetes-validations:
                      - message: every flavor must list as many resources as coveredResources has
                        rule: self.flavors.all(f, size(f.resources) == size(self.coveredResources))
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - orchestratorRef
                type: object
              fairSharing:
                description: Present when fair sharing is on.
                properties:
                  admissionFairSharingStatus:
                    description: No longer filled in.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  weightedShare:
                    description: Its largest borrowed share of any resource, in thousandths, divided by its weight.
                    format: int64
                    type: integer
                required:
                - weightedShare
                type: object
              flavorsReservation:
                description: Quota held by workloads with a reservation.
                items:
                  properties:
                    name:
                      description: The ResourceFlavor.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    resources:
                      description: Its use, by resource.
                      items:
                        properties:
                          borrowed:
                            anyOf:
                            - type: integer
                            - type: string
                            description: The part above the nominal quota.
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                          name:
                            description: The resource.
                            type: string
                          total:
                            anyOf:
                            - type: integer
                            - type: string
                            description: The amount in use, with what is borrowed.
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - name
                  - resources
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              flavorsUsage:
                description: Quota held by admitted workloads.
                items:
                  properties:
                    name:
                      description: The ResourceFlavor.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    resources:
                      description: Its use, by resource.
                      items:
                        properties:
                          borrowed:
                            anyOf:
                            - type: integer
                            - type: string
                            description: The part above the nominal quota.
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                          name:
                            description: The resource.
                            type: string
                          total:
                            anyOf:
                            - type: integer
                            - type: string
                            description: The amount in use, with what is borrowed.
                            pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-int-or-string: true
                        required:
                        - name
                        type: object
                      maxItems: 64
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                  required:
                  - name
                  - resources
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              pendingWorkloads:
                description: How many wait for quota.
                format: int32
                type: integer
              pendingWorkloadsStatus:
                description: No longer filled in.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              reservingWorkloads:
                description: How many hold quota.
                format: int32
                type: integer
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
