#pragma once

#include "common/api/kinds.h"

/// The kinds by which a program is plugged into its API server. The logic has no use for them.
namespace berth::kube::kinds {

inline constexpr std::string_view admission_group = "admissionregistration.k8s.io";

inline constexpr api::Kind mutating_webhooks{admission_group, "v1", "MutatingWebhookConfiguration",
                                             "mutatingwebhookconfigurations"};
inline constexpr api::Kind validating_webhooks{admission_group, "v1", "ValidatingWebhookConfiguration",
                                               "validatingwebhookconfigurations"};
inline constexpr api::Kind policy_binding{admission_group, "v1", "ValidatingAdmissionPolicyBinding",
                                          "validatingadmissionpolicybindings"};
inline constexpr api::Kind api_service{"apiregistration.k8s.io", "v1", "APIService", "apiservices"};

}  // namespace berth::kube::kinds
