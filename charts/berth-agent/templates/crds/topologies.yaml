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
  name: topologies.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  names:
    kind: Topology
    listKind: TopologyList
    plural: topologies
    shortNames:
    - topo
    singular: topology
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.levels[0].nodeLabel
      name: Top Level
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: How nodes are grouped in a data centre, so that a job's pods can be placed close together.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The levels of grouping.
            properties:
              levels:
                description: From the widest, such as a block, to the narrowest. They can be changed only if the last is and stays kubernetes.io/hostname.
                items:
                  properties:
                    nodeLabel:
                      description: The node label whose value names the node's domain at this level.
                      maxLength: 316
                      minLength: 1
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - nodeLabel
                  type: object
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
            required:
            - levels
            type: object
            x-kubernetes-validations:
            - fieldPath: .levels
              message: is immutable unless the last level is and stays kubernetes.io/hostname
              rule: self.levels == oldSelf.levels || [self, oldSelf].all(t, t.levels[size(t.levels) - 1].nodeLabel == 'kubernetes.io/hostname')
            - fieldPath: .levels
              message: must be unique
              rule: self.levels.all(a, self.levels.exists_one(b, a.nodeLabel == b.nodeLabel))
            - fieldPath: .levels
              message: may have kubernetes.io/hostname only as the last level
              rule: self.levels.all(l, l.nodeLabel != 'kubernetes.io/hostname') || self.levels[size(self.levels) - 1].nodeLabel == 'kubernetes.io/hostname'
        type: object
    served: true
    storage: true
  - additionalPrinterColumns:
    - jsonPath: .spec.levels[0].nodeLabel
      name: Top Level
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    deprecationWarning: kueue.x-k8s.io/v1beta1 is deprecated; use kueue.x-k8s.io/v1beta2
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: How nodes are grouped in a data centre, so that a job's pods can be placed close together.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The levels of grouping.
            properties:
              levels:
                description: From the widest, such as a block, to the narrowest. They can be changed only if the last is and stays kubernetes.io/hostname.
                items:
                  properties:
                    nodeLabel:
                      description: The node label whose value names the node's domain at this level.
                      maxLength: 316
                      minLength: 1
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - nodeLabel
                  type: object
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
            required:
            - levels
            type: object
            x-kubernetes-validations:
            - fieldPath: .levels
              message: is immutable unless the last level is and stays kubernetes.io/hostname
              rule: self.levels == oldSelf.levels || [self, oldSelf].all(t, t.levels[size(t.levels) - 1].nodeLabel == 'kubernetes.io/hostname')
            - fieldPath: .levels
              message: must be unique
              rule: self.levels.all(a, self.levels.exists_one(b, a.nodeLabel == b.nodeLabel))
            - fieldPath: .levels
              message: may have kubernetes.io/hostname only as the last level
              rule: self.levels.all(l, l.nodeLabel != 'kubernetes.io/hostname') || self.levels[size(self.levels) - 1].nodeLabel == 'kubernetes.io/hostname'
        type: object
    served: true
    storage: false
{{- end }}
