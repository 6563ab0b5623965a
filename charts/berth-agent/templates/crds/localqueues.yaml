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
  name: localqueues.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: LocalQueue
    listKind: LocalQueueList
    plural: localqueues
    shortNames:
    - queue
    - queues
    - lq
    singular: localqueue
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterQueue
      name: ClusterQueue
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
    - jsonPath: .status.conditions[?(@.type=='Active')].reason
      name: Reason
      priority: 1
      type: string
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: A namespace's way into a ClusterQueue. Jobs name it in the label kueue.x-k8s.io/queue-name.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Where it leads.
            properties:
              clusterQueue:
                description: The ClusterQueue that admits its workloads. Cannot be changed.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              fairSharing:
                description: Used when the ClusterQueue orders its LocalQueues by past usage.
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
              fairSharing:
                description: Present when usage history is kept.
                properties:
                  admissionFairSharingStatus:
                    description: The history that orders it among its siblings.
                    properties:
                      consumedResources:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-int-or-string: true
                        description: Past usage, with older usage counting for less.
                        type: object
                      lastUpdate:
                        description: When that was last sampled.
                        format: date-time
                        type: string
                    required:
                    - consumedResources
                    - lastUpdate
                    type: object
                  weightedShare:
                    description: Its share, divided by its weight.
                    format: int64
                    type: integer
                required:
                - weightedShare
                type: object
              flavors:
                description: What its ClusterQueue offers, for users who may not read that.
                items:
                  properties:
                    name:
                      description: The ResourceFlavor.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    nodeLabels:
                      additionalProperties:
                        type: string
                      description: The labels of its nodes.
                      type: object
                    nodeTaints:
                      description: The taints that a job must tolerate to get it.
                      items:
                        properties:
                          effect:
                            description: NoSchedule, PreferNoSchedule or NoExecute.
                            type: string
                          key:
                            description: The taint's name.
                            type: string
                          timeAdded:
                            description: When it was put on the node.
                            format: date-time
                            type: string
                          value:
                            description: The value that a toleration must match.
                            type: string
                        required:
                        - key
                        - effect
                        type: object
                        x-kubernetes-validations:
                        - fieldPath: .effect
                          message: must be NoSchedule, PreferNoSchedule or NoExecute
                          rule: self.effect in ['NoSchedule', 'PreferNoSchedule', 'NoExecute']
                      type: array
                      x-kubernetes-list-type: atomic
                    resources:
                      description: The resources that the ClusterQueue has on it.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    topology:
                      description: Present if pods are placed on it by topology.
                      properties:
                        levels:
                          description: Its node labels, widest first.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        name:
                          description: The Topology.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      type: object
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              flavorsReservation:
                description: Quota held by its workloads with a reservation.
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
                          name:
                            description: The resource.
                            type: string
                          total:
                            anyOf:
                            - type: integer
                            - type: string
                            description: The amount in use.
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
                description: Quota held by its admitted workloads.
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
                          name:
                            description: The resource.
                            type: string
                          total:
                            anyOf:
                            - type: integer
                            - type: string
                            description: The amount in use.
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
    - jsonPath: .spec.clusterQueue
      name: ClusterQueue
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
    - jsonPath: .status.conditions[?(@.type=='Active')].reason
      name: Reason
      priority: 1
      type: string
    deprecated: true
    deprecationWarning: kueue.x-k8s.io/v1beta1 is deprecated; use kueue.x-k8s.io/v1beta2
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A namespace's way into a ClusterQueue. Jobs name it in the label kueue.x-k8s.io/queue-name.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Where it leads.
            properties:
              clusterQueue:
                description: The ClusterQueue that admits its workloads. Cannot be changed.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              fairSharing:
                description: Used when the ClusterQueue orders its LocalQueues by past usage.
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
              fairSharing:
                description: Present when usage history is kept.
                properties:
                  admissionFairSharingStatus:
                    description: The history that orders it among its siblings.
                    properties:
                      consumedResources:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-int-or-string: true
                        description: Past usage, with older usage counting for less.
                        type: object
                      lastUpdate:
                        description: When that was last sampled.
                        format: date-time
                        type: string
                    required:
                    - consumedResources
                    - lastUpdate
                    type: object
                  weightedShare:
                    description: Its share, divided by its weight.
                    format: int64
                    type: integer
                required:
                - weightedShare
                type: object
              flavorUsage:
                description: Quota held by its admitted workloads.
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
                          name:
                            description: The resource.
                            type: string
                          total:
                            anyOf:
                            - type: integer
                            - type: string
                            description: The amount in use.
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
              flavors:
                description: What its ClusterQueue offers, for users who may not read that.
                items:
                  properties:
                    name:
                      description: The ResourceFlavor.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    nodeLabels:
                      additionalProperties:
                        type: string
                      description: The labels of its nodes.
                      type: object
                    nodeTaints:
                      description: The taints that a job must tolerate to get it.
                      items:
                        properties:
                          effect:
                            description: NoSchedule, PreferNoSchedule or NoExecute.
                            type: string
                          key:
                            description: The taint's name.
                            type: string
                          timeAdded:
                            description: When it was put on the node.
                            format: date-time
                            type: string
                          value:
                            description: The value that a toleration must match.
                            type: string
                        required:
                        - key
                        - effect
                        type: object
                        x-kubernetes-validations:
                        - fieldPath: .effect
                          message: must be NoSchedule, PreferNoSchedule or NoExecute
                          rule: self.effect in ['NoSchedule', 'PreferNoSchedule', 'NoExecute']
                      type: array
                      x-kubernetes-list-type: atomic
                    resources:
                      description: The resources that the ClusterQueue has on it.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    topology:
                      description: Present if pods are placed on it by topology.
                      properties:
                        levels:
                          description: Its node labels, widest first.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        name:
                          description: The Topology.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      type: object
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              flavorsReservation:
                description: Quota held by its workloads with a reservation.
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
                          name:
                            description: The resource.
                            type: string
                          total:
                            anyOf:
                            - type: integer
                            - type: string
                            description: The amount in use.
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
