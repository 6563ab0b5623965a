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
  name: admissionchecks.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: AdmissionCheck
    listKind: AdmissionCheckList
    plural: admissionchecks
    shortNames:
    - ac
    singular: admissioncheck
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.controllerName
      name: Controller
      type: string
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
        description: A test that a workload must pass between reserving quota and starting.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Who carries it out.
            properties:
              controllerName:
                description: 'Who answers the check: kueue.x-k8s.io/multikueue dispatches to workers. Cannot be changed.'
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              parameters:
                description: An object with that controller's settings.
                properties:
                  apiGroup:
                    description: The object's API group.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  kind:
                    description: The object's kind.
                    maxLength: 63
                    minLength: 1
                    pattern: ^(?i)[a-z]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  name:
                    description: The object's name.
                    maxLength: 63
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - apiGroup
                - kind
                - name
                type: object
            required:
            - controllerName
            type: object
          status:
            description: Whether it can be used.
            properties:
              conditions:
                description: Active says whether the controller is ready to answer.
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
    - jsonPath: .spec.controllerName
      name: Controller
      type: string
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
        description: A test that a workload must pass between reserving quota and starting.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Who carries it out.
            properties:
              controllerName:
                description: 'Who answers the check: kueue.x-k8s.io/multikueue dispatches to workers. Cannot be changed.'
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              parameters:
                description: An object with that controller's settings.
                properties:
                  apiGroup:
                    description: The object's API group.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  kind:
                    description: The object's kind.
                    maxLength: 63
                    minLength: 1
                    pattern: ^(?i)[a-z]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  name:
                    description: The object's name.
                    maxLength: 63
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - apiGroup
                - kind
                - name
                type: object
              retryDelayMinutes:
                default: 15
                description: Has no effect.
                format: int64
                type: integer
            required:
            - controllerName
            type: object
          status:
            description: Whether it can be used.
            properties:
              conditions:
                description: Active says whether the controller is ready to answer.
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
{{- end }}
