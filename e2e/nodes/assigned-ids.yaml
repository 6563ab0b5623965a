# Stands in for OpenShift's constraint restricted-v2, as far as IDs go. A pod that names no user or fsGroup is given the
# first of its namespace's range, and one that names another is refused. The API is there to be detected.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: securitycontextconstraints.security.openshift.io}
spec:
  group: security.openshift.io
  scope: Cluster
  names: {kind: SecurityContextConstraints, plural: securitycontextconstraints}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: assign-ids}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
  reinvocationPolicy: Never
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          [JSONPatch{op: "add", path: "/spec/securityContext/runAsUser",
                     value: object.spec.?securityContext.?runAsUser.orValue(1000680000)},
           JSONPatch{op: "add", path: "/spec/securityContext/fsGroup",
                     value: object.spec.?securityContext.?fsGroup.orValue(1000680000)}]
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: assign-ids}
spec: {policyName: assign-ids}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: refuse-other-ids}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
  validations:
    - expression: >-
        ([object.spec.?securityContext.?runAsUser.orValue(0)] +
         object.spec.containers.map(each, each.?securityContext.?runAsUser.orValue(1000680000)))
        .all(id, id >= 1000680000 && id < 1000690000) &&
        object.spec.?securityContext.?fsGroup.orValue(0) == 1000680000
      message: "runAsUser and fsGroup must be in the ranges: [1000680000, 1000689999]"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: refuse-other-ids}
spec: {policyName: refuse-other-ids, validationActions: [Deny]}
