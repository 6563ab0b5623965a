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
  name: provisioningrequestconfigs.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: ProvisioningRequestConfig
    listKind: ProvisioningRequestConfigList
    plural: provisioningrequestconfigs
    shortNames:
    - prc
    singular: provisioningrequestconfig
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.provisioningClassName
      name: Class
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: Settings for an AdmissionCheck that asks the cluster autoscaler for nodes.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What to ask for, and how.
            properties:
              managedResources:
                description: Only pod sets that ask for one of these need provisioning. Empty means all do.
                items:
                  type: string
                maxItems: 100
                type: array
                x-kubernetes-list-type: set
              parameters:
                additionalProperties:
                  maxLength: 255
                  type: string
                description: Passed on to that class.
                maxProperties: 100
                type: object
              podSetMergePolicy:
                description: Which pod sets are alike enough to be requested as one.
                enum:
                - IdenticalPodTemplates
                - IdenticalWorkloadSchedulingRequirements
                type: string
              podSetUpdates:
                description: Steers the pods to the nodes that were provided.
                properties:
                  nodeSelector:
                    description: Added to the pods' node selector.
                    items:
                      properties:
                        key:
                          description: The node label to select on.
                          maxLength: 317
                          minLength: 1
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                          type: string
                        valueFromProvisioningClassDetail:
                          description: The entry of the request's provisioningClassDetails that holds the value.
                          maxLength: 32768
                          minLength: 1
                          type: string
                      required:
                      - key
                      - valueFromProvisioningClassDetail
                      type: object
                    maxItems: 8
                    type: array
                    x-kubernetes-list-map-keys:
                    - key
                    x-kubernetes-list-type: map
                type: object
              provisioningClassName:
                description: How the autoscaler is to provide the capacity.
                maxLength: 253
                minLength: 1
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              retryStrategy:
                default: {}
                description: What to do when a request fails.
                properties:
                  backoffBaseSeconds:
                    default: 60
                    description: The first wait, which doubles with each retry.
                    format: int32
                    type: integer
                  backoffLimitCount:
                    default: 3
                    description: How often to retry before the workload is deactivated.
                    format: int32
                    type: integer
                  backoffMaxSeconds:
                    default: 1800
                    description: The longest wait.
                    format: int32
                    type: integer
                type: object
            required:
            - provisioningClassName
            type: object
        type: object
    served: true
    storage: true
  - additionalPrinterColumns:
    - jsonPath: .spec.provisioningClassName
      name: Class
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    deprecationWarning: kueue.x-k8s.io/v1beta1 is deprecated; use kueue.x-k8s.io/v1beta2
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: Settings for an AdmissionCheck that asks the cluster autoscaler for nodes.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What to ask for, and how.
            properties:
              managedResources:
                description: Only pod sets that ask for one of these need provisioning. Empty means all do.
                items:
                  type: string
                maxItems: 100
                type: array
                x-kubernetes-list-type: set
              parameters:
                additionalProperties:
                  maxLength: 255
                  type: string
                description: Passed on to that class.
                maxProperties: 100
                type: object
              podSetMergePolicy:
                description: Which pod sets are alike enough to be requested as one.
                enum:
                - IdenticalPodTemplates
                - IdenticalWorkloadSchedulingRequirements
                type: string
              podSetUpdates:
                description: Steers the pods to the nodes that were provided.
                properties:
                  nodeSelector:
                    description: Added to the pods' node selector.
                    items:
                      properties:
                        key:
                          description: The node label to select on.
                          maxLength: 317
                          minLength: 1
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                          type: string
                        valueFromProvisioningClassDetail:
                          description: The entry of the request's provisioningClassDetails that holds the value.
                          maxLength: 32768
                          minLength: 1
                          type: string
                      required:
                      - key
                      - valueFromProvisioningClassDetail
                      type: object
                    maxItems: 8
                    type: array
                    x-kubernetes-list-map-keys:
                    - key
                    x-kubernetes-list-type: map
                type: object
              provisioningClassName:
                description: How the autoscaler is to provide the capacity.
                maxLength: 253
                minLength: 1
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              retryStrategy:
                default: {}
                description: What to do when a request fails.
                properties:
                  backoffBaseSeconds:
                    default: 60
                    description: The first wait, which doubles with each retry.
                    format: int32
                    type: integer
                  backoffLimitCount:
                    default: 3
                    description: How often to retry before the workload is deactivated.
                    format: int32
                    type: integer
                  backoffMaxSeconds:
                    default: 1800
                    description: The longest wait.
                    format: int32
                    type: integer
                type: object
            required:
            - provisioningClassName
            type: object
        type: object
    served: true
    storage: false
{{- end }}
