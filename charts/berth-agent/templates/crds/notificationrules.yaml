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
  name: notificationrules.berth.dev
spec:
  group: berth.dev
  names:
    kind: NotificationRule
    listKind: NotificationRuleList
    plural: notificationrules
    shortNames:
    - notification
    - notifications
    singular: notificationrule
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.destination
      name: Destination
      type: string
    - jsonPath: .spec.events
      name: Events
      type: string
    - jsonPath: .status.conditions[?(@.type=='Active')].status
      name: Active
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=='Active')].message
      name: Message
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: Sends chosen events of a namespace's jobs to a destination.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which events, and where to.
            properties:
              beforeRunLimit:
                default: 15m
                description: How long before a job's run limit NearRunLimit is sent.
                type: string
              destination:
                description: A NotificationDestination that allows this namespace.
                maxLength: 253
                minLength: 1
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              events:
                description: What to send word of. Finished includes Failed.
                items:
                  enum:
                  - Started
                  - Failed
                  - Preempted
                  - Stuck
                  - NearRunLimit
                  - Finished
                  type: string
                maxItems: 6
                minItems: 1
                type: array
                x-kubernetes-list-type: set
              stuckAfter:
                default: 10m
                description: For how long a job must be unable to run before it counts as Stuck.
                type: string
            required:
            - destination
            - events
            type: object
          status:
            description: Whether it has its effect.
            properties:
              conditions:
                description: Active says whether its events get through, and if not, why.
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
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
{{- end }}
