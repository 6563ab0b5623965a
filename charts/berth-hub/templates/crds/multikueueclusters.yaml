{{- /* Written by berth-crds from the tables in common/api. Do not edit. */ -}}
{{- if .Values.crds.install }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    helm.sh/resource-policy: keep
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
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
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
                type: object
                x-kubernetes-validations:
                - message: must have exactly one of kubeConfig, clusterProfileRef and agent
                  rule: '[has(self.kubeConfig), has(self.clusterProfileRef), has(self.agent)].exists_one(set, set)'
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
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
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
            type: object
            x-kubernetes-validations:
            - message: must have exactly one of kubeConfig, clusterProfileRef and agent
              rule: '[has(self.kubeConfig), has(self.clusterProfileRef), has(self.agent)].exists_one(set, set)'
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
