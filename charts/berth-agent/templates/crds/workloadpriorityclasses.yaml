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
  name: workloadpriorityclasses.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: WorkloadPriorityClass
    listKind: WorkloadPriorityClassList
    plural: workloadpriorityclasses
    shortNames:
    - wpc
    singular: workloadpriorityclass
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .value
      name: Value
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: A priority for queueing and preemption that leaves the pods' own priority alone.
        properties:
          apiVersion:
            type: string
          description:
            description: When to use this class.
            maxLength: 2048
            type: string
          kind:
            type: string
          metadata:
            type: object
          value:
            description: Higher goes first.
            format: int32
            type: integer
        required:
        - value
        type: object
    served: true
    storage: true
  - additionalPrinterColumns:
    - jsonPath: .value
      name: Value
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    deprecationWarning: kueue.x-k8s.io/v1beta1 is deprecated; use kueue.x-k8s.io/v1beta2
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: A priority for queueing and preemption that leaves the pods' own priority alone.
        properties:
          apiVersion:
            type: string
          description:
            description: When to use this class.
            maxLength: 2048
            type: string
          kind:
            type: string
          metadata:
            type: object
          value:
            description: Higher goes first.
            format: int32
            type: integer
        required:
        - value
        type: object
    served: true
    storage: false
{{- end }}
