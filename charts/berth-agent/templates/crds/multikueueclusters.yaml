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
  name: multikueueclusters.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: MultiKueueCluster
    listKind: MultiKueueClusterList
    plural: multikueueclusters
    shortNames:
    - mkc
    singular: multikueuecluster
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Active')].status
      name: Connected
      type: string
    - jsonPath: .status.load.admittedWorkloads
      name: Admitted
      type: integer
    - jsonPath: .status.load.pendingWorkloads
      name: Pending
      type: integer
    - jsonPath: .status.load.summary
      name: Use
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.cordoned
      name: Cordoned
      priority: 1
      type: boolean
    - jsonPath: .status.agent.version
      name: Version
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=='Active')].reason
      name: Reason
      priority: 1
      type: string
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: A worker cluster that jobs can be sent to.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: How it is reached.
            properties:
              clusterSource:
                description: How the hub and this worker reach each other.
                properties:
                  agent:
                    description: Set to {} for a worker that runs berth-agent, which connects to the hub.
                    type: object
                  clusterProfileRef:
                    description: The hub connects as a ClusterProfile describes.
                    properties:
                      name:
                        description: The ClusterProfile, in the hub's namespace.
                        maxLength: 256
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  kubeConfig:
                    description: The hub connects to the worker's API server with this kubeconfig.
                    properties:
                      location:
                        description: The name of a Secret in the hub's namespace with the key kubeconfig, or a file's path.
                        maxLength: 256
                        minLength: 1
                        type: string
                      locationType:
                        default: Secret
                        description: Which of the two that is.
                        enum:
                        - Secret
                        - Path
                        type: string
                    required:
                    - location
                    type: object
                  manager:
                    description: The worker is the manager cluster itself.
                    properties:
                      localQueue:
                        description: The LocalQueue, in each job's own namespace, in which its copy waits for the manager's nodes.
                        type: string
                    required:
                    - localQueue
                    type: object
                type: object
                x-kubernetes-validations:
                - message: must have exactly one of kubeConfig, clusterProfileRef, agent and manager
                  rule: '[has(self.kubeConfig), has(self.clusterProfileRef), has(self.agent), has(self.manager)].exists_one(set, set)'
              cordoned:
                description: It gets no more jobs. Those that it has go on.
                type: boolean
              cost:
                description: A job comes here only if no cluster of a lower cost has room.
                format: int32
                type: integer
              drainDeadline:
                description: It gets no more jobs, and those that it still has at this time are moved.
                format: date-time
                type: string
              forgotten:
                description: 'It is given up: its jobs are moved, without waiting to hear that their pods are gone.'
                type: boolean
            required:
            - clusterSource
            type: object
          status:
            description: Whether it is connected.
            properties:
              agent:
                description: The agent that has joined under this name.
                properties:
                  keyFingerprint:
                    description: Identifies the one key that may speak for this cluster.
                    type: string
                  version:
                    description: The agent's release.
                    type: string
                type: object
              conditions:
                description: Active says whether the worker is connected.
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
              load:
                description: How full the worker is, at most a few seconds ago. Absent while it is not connected.
                properties:
                  admittedWorkloads:
                    description: How many workloads run there.
                    format: int32
                    type: integer
                  pendingWorkloads:
                    description: How many wait there, the hub's offers among them.
                    format: int32
                    type: integer
                  quota:
                    description: By flavor and resource.
                    items:
                      properties:
                        flavor:
                          description: The worker's ResourceFlavor.
                          type: string
                        resource:
                          description: The resource's name.
                          type: string
                        total:
                          anyOf:
                          - type: integer
                          - type: string
                          description: The quota of all the worker's queues.
                          pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-int-or-string: true
                        used:
                          anyOf:
                          - type: integer
                          - type: string
                          description: How much of it is held, by the hub's jobs and the worker's own.
                          pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-int-or-string: true
                      required:
                      - flavor
                      - resource
                      - total
                      - used
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  summary:
                    description: Use and quota of each resource in one line.
                    type: string
                required:
                - admittedWorkloads
                - pendingWorkloads
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Active')].status
      name: Connected
      type: string
    - jsonPath: .status.load.admittedWorkloads
      name: Admitted
      type: integer
    - jsonPath: .status.load.pendingWorkloads
      name: Pending
      type: integer
    - jsonPath: .status.load.summary
      name: Use
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.cordoned
      name: Cordoned
      priority: 1
      type: boolean
    - jsonPath: .status.agent.version
      name: Version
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
        description: A worker cluster that jobs can be sent to.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: How the hub and this worker reach each other.
            properties:
              agent:
                description: Set to {} for a worker that runs berth-agent, which connects to the hub.
                type: object
              clusterProfileRef:
                description: The hub connects as a ClusterProfile describes.
                properties:
                  name:
                    description: The ClusterProfile, in the hub's namespace.
                    maxLength: 256
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              kubeConfig:
                description: The hub connects to the worker's API server with this kubeconfig.
                properties:
                  location:
                    description: The name of a Secret in the hub's namespace with the key kubeconfig, or a file's path.
                    maxLength: 256
                    minLength: 1
                    type: string
                  locationType:
                    default: Secret
                    description: Which of the two that is.
                    enum:
                    - Secret
                    - Path
                    type: string
                required:
                - location
                type: object
              manager:
                description: The worker is the manager cluster itself.
                properties:
                  localQueue:
                    description: The LocalQueue, in each job's own namespace, in which its copy waits for the manager's nodes.
                    type: string
                required:
                - localQueue
                type: object
            type: object
            x-kubernetes-validations:
            - message: must have exactly one of kubeConfig, clusterProfileRef, agent and manager
              rule: '[has(self.kubeConfig), has(self.clusterProfileRef), has(self.agent), has(self.manager)].exists_one(set, set)'
          status:
            description: Whether it is connected.
            properties:
              agent:
                description: The agent that has joined under this name.
                properties:
                  keyFingerprint:
                    description: Identifies the one key that may speak for this cluster.
                    type: string
                  version:
                    description: The agent's release.
                    type: string
                type: object
              conditions:
                description: Active says whether the worker is connected.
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
              load:
                description: How full the worker is, at most a few seconds ago. Absent while it is not connected.
                properties:
                  admittedWorkloads:
                    description: How many workloads run there.
                    format: int32
                    type: integer
                  pendingWorkloads:
                    description: How many wait there, the hub's offers among them.
                    format: int32
                    type: integer
                  quota:
                    description: By flavor and resource.
                    items:
                      properties:
                        flavor:
                          description: The worker's ResourceFlavor.
                          type: string
                        resource:
                          description: The resource's name.
                          type: string
                        total:
                          anyOf:
                          - type: integer
                          - type: string
                          description: The quota of all the worker's queues.
                          pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-int-or-string: true
                        used:
                          anyOf:
                          - type: integer
                          - type: string
                          description: How much of it is held, by the hub's jobs and the worker's own.
                          pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-int-or-string: true
                      required:
                      - flavor
                      - resource
                      - total
                      - used
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  summary:
                    description: Use and quota of each resource in one line.
                    type: string
                required:
                - admittedWorkloads
                - pendingWorkloads
                type: object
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
