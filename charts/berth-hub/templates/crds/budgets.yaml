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
  name: budgets.berth.dev
spec:
  group: berth.dev
  names:
    kind: Budget
    listKind: BudgetList
    plural: budgets
    shortNames: []
    singular: budget
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.gpuHours
      name: GPU-Hours
      type: number
    - jsonPath: .spec.money
      name: Money
      type: number
    - jsonPath: .status.percent
      name: Percent
      type: integer
    - jsonPath: .status.conditions[?(@.type=='Spent')].reason
      name: State
      type: string
    - jsonPath: .status.end
      name: End
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=='Spent')].message
      name: Message
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: How much a queue, a namespace or a user may use in a period.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Whose it is, its size and its period.
            properties:
              clusterQueue:
                description: It covers the jobs of this ClusterQueue.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              end:
                description: The moment at which a Stated period is over.
                maxLength: 64
                type: string
              gpuHours:
                description: Its size in hours of any accelerator.
                type: number
              money:
                description: Its size in the currency of the PriceList.
                type: number
              namespace:
                description: It covers the jobs of this namespace.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              period:
                default: Month
                description: It begins anew with each calendar Month or Quarter, or holds from start to end.
                enum:
                - Month
                - Quarter
                - Stated
                type: string
              start:
                description: Of a Stated period, such as 2027-03-01.
                maxLength: 64
                type: string
              timeZone:
                description: Of the period, such as Europe/Berlin. Left out, UTC.
                maxLength: 64
                type: string
              user:
                description: It covers the jobs that this user submits.
                maxLength: 512
                type: string
              warnAtPercent:
                default: 80
                description: From how much of it on there are warnings.
                format: int32
                minimum: 1
                type: integer
              whenSpent:
                default: Wait
                description: New jobs then Wait, or RunLast and are the first to be evicted.
                enum:
                - Wait
                - RunLast
                type: string
            type: object
          status:
            description: How much is spent.
            properties:
              conditions:
                description: Spent says whether it is used up, and its reason NearlySpent is the warning.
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
              end:
                description: Of the present period.
                format: date-time
                type: string
              percent:
                description: The same as a part of its size.
                format: int64
                type: integer
              spent:
                description: In that period, as of the latest whole percent.
                type: number
              start:
                description: Of the present period.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
{{- end }}
