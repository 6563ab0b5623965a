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
  name: capacityreservations.berth.dev
spec:
  group: berth.dev
  names:
    kind: CapacityReservation
    listKind: CapacityReservationList
    plural: capacityreservations
    shortNames:
    - reservation
    - reservations
    singular: capacityreservation
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.start
      name: Start
      type: string
    - jsonPath: .status.end
      name: End
      type: string
    - jsonPath: .spec.amount
      name: Amount
      type: string
    - jsonPath: .status.conditions[?(@.type=='Met')].status
      name: Met
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=='Met')].message
      name: Message
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: 'Sets room aside for a time: for a queue or a namespace, or for maintenance.'
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: When, what and for whom.
            properties:
              amount:
                anyOf:
                - type: integer
                - type: string
                description: How much of the resource it sets aside.
                pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                x-kubernetes-int-or-string: true
              clusterName:
                description: The worker cluster. Left out, the hub chooses.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              clusterQueue:
                description: The ClusterQueue whose jobs it is for.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              duration:
                description: How long it lasts, such as 4h or 7d.
                type: string
              end:
                description: When it ends. Give this or a duration.
                maxLength: 32
                type: string
              flavor:
                description: The ResourceFlavor. Left out, the hub chooses.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              maintenance:
                description: 'It is for no jobs: it empties the cluster, or some of its nodes.'
                properties:
                  nodeLabels:
                    additionalProperties:
                      type: string
                    description: It is only for the nodes that have these labels.
                    type: object
                  nodes:
                    description: It is only for the nodes of these names.
                    items:
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    maxItems: 1000
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              namespace:
                description: The namespace whose jobs it is for.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              repeat:
                description: Makes it recur.
                properties:
                  days:
                    description: 'With Week: the days on which it begins. Left out, that of its start.'
                    items:
                      enum:
                      - Sunday
                      - Monday
                      - Tuesday
                      - Wednesday
                      - Thursday
                      - Friday
                      - Saturday
                      type: string
                    maxItems: 7
                    type: array
                    x-kubernetes-list-type: atomic
                  every:
                    description: How often it comes again, at the same time by the clock of its time zone.
                    enum:
                    - Day
                    - Week
                    type: string
                  until:
                    description: The last day on which it may begin, such as 2027-06-30.
                    maxLength: 32
                    type: string
                required:
                - every
                type: object
              resource:
                default: nvidia.com/gpu
                description: What it sets aside.
                maxLength: 317
                type: string
              start:
                description: When it begins, such as 2027-03-02 08:00.
                maxLength: 32
                minLength: 1
                type: string
              timeZone:
                description: Of its dates, such as Europe/Berlin. Left out, UTC.
                maxLength: 64
                type: string
            required:
            - start
            type: object
          status:
            description: Where it is, and whether it can be met.
            properties:
              conditions:
                description: Met says whether all the room will be free at the start, and if not, why.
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
                description: Likewise.
                format: date-time
                type: string
              flavor:
                description: The ResourceFlavor that is set aside.
                type: string
              parts:
                description: Where it is set aside.
                items:
                  properties:
                    amount:
                      anyOf:
                      - type: integer
                      - type: string
                      description: How much is set aside there.
                      pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-int-or-string: true
                    clusterName:
                      description: A worker cluster.
                      type: string
                  required:
                  - clusterName
                  - amount
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              phase:
                description: Upcoming, Active or Ended.
                type: string
              start:
                description: Of the present or the next time that it holds.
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
