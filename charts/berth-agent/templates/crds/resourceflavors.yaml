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
  name: resourceflavors.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: ResourceFlavor
    listKind: ResourceFlavorList
    plural: resourceflavors
    shortNames:
    - flavor
    - flavors
    - rf
    singular: resourceflavor
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.topologyName
      name: Topology
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.nodeLabels
      name: Node Labels
      priority: 1
      type: string
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: One variety of node, such as a GPU model or spot capacity, for which queues hold quota.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which nodes those are.
            properties:
              nodeLabels:
                additionalProperties:
                  type: string
                description: The labels of this flavor's nodes. They are matched against a pod's selectors, and added to them on admission.
                maxProperties: 8
                type: object
              nodeTaints:
                description: The taints of those nodes. Only workloads that tolerate them get this flavor.
                items:
                  properties:
                    effect:
                      description: NoSchedule, PreferNoSchedule or NoExecute.
                      type: string
                    key:
                      description: The taint's name.
                      type: string
                    timeAdded:
                      description: When it was put on the node.
                      format: date-time
                      type: string
                    value:
                      description: The value that a toleration must match.
                      type: string
                  required:
                  - key
                  - effect
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .effect
                    message: must be NoSchedule, PreferNoSchedule or NoExecute
                    rule: self.effect in ['NoSchedule', 'PreferNoSchedule', 'NoExecute']
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              tolerations:
                description: Added to the pods of workloads that get this flavor.
                items:
                  properties:
                    effect:
                      description: The one effect to tolerate. Leave it out for all.
                      type: string
                    key:
                      description: The taint to tolerate. Leave it out, with the operator Exists, to tolerate all.
                      type: string
                    operator:
                      description: Equal (the default) compares the value; Exists accepts any.
                      type: string
                    tolerationSeconds:
                      description: How long a pod may stay after a NoExecute taint appears.
                      format: int64
                      type: integer
                    value:
                      description: The taint's value, for Equal.
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .operator
                    message: must be Equal or Exists
                    rule: '!has(self.operator) || self.operator in [''Equal'', ''Exists'']'
                  - fieldPath: .operator
                    message: must be Exists when there is no key
                    rule: has(self.key) || (has(self.operator) && self.operator == 'Exists')
                  - fieldPath: .value
                    message: must be left out when the operator is Exists
                    rule: '!has(self.value) || !has(self.operator) || self.operator != ''Exists'''
                  - fieldPath: .effect
                    message: must be NoSchedule, PreferNoSchedule or NoExecute
                    rule: '!has(self.effect) || self.effect in [''NoSchedule'', ''PreferNoSchedule'', ''NoExecute'']'
                  - fieldPath: .effect
                    message: must be NoExecute when tolerationSeconds is set
                    rule: '!has(self.tolerationSeconds) || (has(self.effect) && self.effect == ''NoExecute'')'
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              topologyName:
                description: The Topology of those nodes. Once set, it cannot be changed.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
            type: object
            x-kubernetes-validations:
            - fieldPath: .nodeLabels
              message: needs at least one label when topologyName is set
              rule: '!has(self.topologyName) || (has(self.nodeLabels) && size(self.nodeLabels) > 0)'
            - fieldPath: .topologyName
              message: is immutable once set
              rule: '!has(oldSelf.topologyName) || (has(self.topologyName) && self.topologyName == oldSelf.topologyName)'
        type: object
    served: true
    storage: true
  - additionalPrinterColumns:
    - jsonPath: .spec.topologyName
      name: Topology
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.nodeLabels
      name: Node Labels
      priority: 1
      type: string
    deprecated: true
    deprecationWarning: kueue.x-k8s.io/v1beta1 is deprecated; use kueue.x-k8s.io/v1beta2
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: One variety of node, such as a GPU model or spot capacity, for which queues hold quota.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which nodes those are.
            properties:
              nodeLabels:
                additionalProperties:
                  type: string
                description: The labels of this flavor's nodes. They are matched against a pod's selectors, and added to them on admission.
                maxProperties: 8
                type: object
              nodeTaints:
                description: The taints of those nodes. Only workloads that tolerate them get this flavor.
                items:
                  properties:
                    effect:
                      description: NoSchedule, PreferNoSchedule or NoExecute.
                      type: string
                    key:
                      description: The taint's name.
                      type: string
                    timeAdded:
                      description: When it was put on the node.
                      format: date-time
                      type: string
                    value:
                      description: The value that a toleration must match.
                      type: string
                  required:
                  - key
                  - effect
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .effect
                    message: must be NoSchedule, PreferNoSchedule or NoExecute
                    rule: self.effect in ['NoSchedule', 'PreferNoSchedule', 'NoExecute']
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              tolerations:
                description: Added to the pods of workloads that get this flavor.
                items:
                  properties:
                    effect:
                      description: The one effect to tolerate. Leave it out for all.
                      type: string
                    key:
                      description: The taint to tolerate. Leave it out, with the operator Exists, to tolerate all.
                      type: string
                    operator:
                      description: Equal (the default) compares the value; Exists accepts any.
                      type: string
                    tolerationSeconds:
                      description: How long a pod may stay after a NoExecute taint appears.
                      format: int64
                      type: integer
                    value:
                      description: The taint's value, for Equal.
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .operator
                    message: must be Equal or Exists
                    rule: '!has(self.operator) || self.operator in [''Equal'', ''Exists'']'
                  - fieldPath: .operator
                    message: must be Exists when there is no key
                    rule: has(self.key) || (has(self.operator) && self.operator == 'Exists')
                  - fieldPath: .value
                    message: must be left out when the operator is Exists
                    rule: '!has(self.value) || !has(self.operator) || self.operator != ''Exists'''
                  - fieldPath: .effect
                    message: must be NoSchedule, PreferNoSchedule or NoExecute
                    rule: '!has(self.effect) || self.effect in [''NoSchedule'', ''PreferNoSchedule'', ''NoExecute'']'
                  - fieldPath: .effect
                    message: must be NoExecute when tolerationSeconds is set
                    rule: '!has(self.tolerationSeconds) || (has(self.effect) && self.effect == ''NoExecute'')'
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
              topologyName:
                description: The Topology of those nodes. Once set, it cannot be changed.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
            type: object
            x-kubernetes-validations:
            - fieldPath: .nodeLabels
              message: needs at least one label when topologyName is set
              rule: '!has(self.topologyName) || (has(self.nodeLabels) && size(self.nodeLabels) > 0)'
            - fieldPath: .topologyName
              message: is immutable once set
              rule: '!has(oldSelf.topologyName) || (has(self.topologyName) && self.topologyName == oldSelf.topologyName)'
        type: object
    served: true
    storage: false
{{- end }}
