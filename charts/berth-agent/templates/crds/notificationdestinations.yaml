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
  name: notificationdestinations.berth.dev
spec:
  group: berth.dev
  names:
    kind: NotificationDestination
    listKind: NotificationDestinationList
    plural: notificationdestinations
    shortNames:
    - destination
    - destinations
    singular: notificationdestination
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.format
      name: Format
      type: string
    - jsonPath: .status.conditions[?(@.type=='Active')].status
      name: Active
      type: string
    - jsonPath: .status.waitingEvents
      name: Waiting
      type: integer
    - jsonPath: .status.droppedEvents
      name: Dropped
      type: integer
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
        description: A webhook to which namespaces may send word of their jobs.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Where it is, and who may use it.
            properties:
              certificateAuthorities:
                description: In PEM, the authorities that vouch for the receiver. Left out, the system's do.
                maxLength: 65536
                type: string
              format:
                default: JSON
                description: JSON is signed as Standard Webhooks are. Slack is for its incoming webhooks.
                enum:
                - JSON
                - Slack
                type: string
              mergeFor:
                default: 5m
                description: For how long at most the events of a flood are gathered into one message.
                type: string
              namespaceSelector:
                description: 'Further namespaces that may use it: all with {}.'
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
              namespaces:
                description: The namespaces that may use it.
                items:
                  maxLength: 63
                  minLength: 1
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  type: string
                maxItems: 1000
                type: array
                x-kubernetes-list-type: set
              secretName:
                description: A Secret in the hub's namespace, with the keys signingKey and url.
                maxLength: 253
                minLength: 1
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              url:
                description: Where messages are posted. Left out, the Secret's key url says.
                maxLength: 2048
                type: string
            required:
            - secretName
            type: object
          status:
            description: How deliveries go.
            properties:
              conditions:
                description: Active says whether messages get through, and if not, why.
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
              droppedEvents:
                description: Events that were given up.
                format: int64
                type: integer
              lastDeliveryTime:
                description: When the receiver last took a message.
                format: date-time
                type: string
              lastDropTime:
                description: When events were last given up.
                format: date-time
                type: string
              waitingEvents:
                description: Events that are yet to be delivered.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
{{- end }}
