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
  name: pricelists.berth.dev
spec:
  group: berth.dev
  names:
    kind: PriceList
    listKind: PriceListList
    plural: pricelists
    shortNames:
    - prices
    singular: pricelist
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.currency
      name: Currency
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
        description: What an hour of each resource costs. Its name must be default.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The prices from now on.
            properties:
              currency:
                description: Shown beside amounts of money, such as EUR.
                maxLength: 16
                minLength: 1
                type: string
              prices:
                description: One for a flavor goes before one for a cluster, and one for both goes first.
                items:
                  properties:
                    clusterName:
                      description: A worker. Left out, any cluster.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    flavor:
                      description: As the cluster that runs the job calls it. Left out, any.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    perHour:
                      description: For one GPU or core, or for one GiB of memory or storage.
                      type: number
                    resource:
                      default: nvidia.com/gpu
                      description: What is priced.
                      maxLength: 317
                      minLength: 1
                      type: string
                  required:
                  - perHour
                  type: object
                maxItems: 4096
                type: array
                x-kubernetes-list-type: atomic
            required:
            - currency
            type: object
          status:
            description: Whether they are in force.
            properties:
              conditions:
                description: Active says since when these prices are charged.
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
