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
  name: multikueueconfigs.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: MultiKueueConfig
    listKind: MultiKueueConfigList
    plural: multikueueconfigs
    shortNames:
    - mkconf
    singular: multikueueconfig
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusters
      name: Clusters
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: The worker clusters among which a MultiKueue AdmissionCheck chooses.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which they are.
            properties:
              clusterSelector:
                description: Further MultiKueueClusters, any number, by their labels.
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
              clusters:
                description: The names of MultiKueueClusters.
                items:
                  maxLength: 256
                  type: string
                maxItems: 20
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              quotaManagement:
                description: Whether the manager's quota is written by hand or summed from the workers'.
                enum:
                - Manual
                - Automated
                type: string
            type: object
            x-kubernetes-validations:
            - fieldPath: .clusters
              message: is required without a clusterSelector
              rule: has(self.clusters) || has(self.clusterSelector)
            - fieldPath: .clusters
              message: must be unique
              rule: '!has(self.clusters) || self.clusters.all(a, self.clusters.exists_one(b, a == b))'
        type: object
    served: true
    storage: true
  - additionalPrinterColumns:
    - jsonPath: .spec.clusters
      name: Clusters
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    deprecationWarning: kueue.x-k8s.io/v1beta1 is deprecated; use kueue.x-k8s.io/v1beta2
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: The worker clusters among which a MultiKueue AdmissionCheck chooses.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which they are.
            properties:
              clusterSelector:
                description: Further MultiKueueClusters, any number, by their labels.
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
              clusters:
                description: The names of MultiKueueClusters.
                items:
                  maxLength: 256
                  type: string
                maxItems: 20
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              quotaManagement:
                description: Whether the manager's quota is written by hand or summed from the workers'.
                enum:
                - Manual
                - Automated
                type: string
            type: object
            x-kubernetes-validations:
            - fieldPath: .clusters
              message: is required without a clusterSelector
              rule: has(self.clusters) || has(self.clusterSelector)
            - fieldPath: .clusters
              message: must be unique
              rule: '!has(self.clusters) || self.clusters.all(a, self.clusters.exists_one(b, a == b))'
        type: object
    served: true
    storage: false
{{- end }}
