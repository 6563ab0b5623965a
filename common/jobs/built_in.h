#pragma once

#include <memory>
#include <string_view>

#include "common/jobs/described.h"

/// The kinds that Berth knows without being told. Private to this folder.
namespace berth::jobs {

/// `framework` must be that of a built-in kind whose jobs are suspended.
[[nodiscard]] api::KindDescription built_in_description(std::string_view framework);

// Each adds code to a kind's description.
[[nodiscard]] std::unique_ptr<const Adapter> make_app_wrapper(api::KindDescription description);
[[nodiscard]] std::unique_ptr<const Adapter> make_job_set(api::KindDescription description);
[[nodiscard]] std::unique_ptr<const Adapter> make_kubeflow_job(const api::KindDescription& description,
                                                               const Context& context);
[[nodiscard]] std::unique_ptr<const Adapter> make_ray(api::KindDescription description, const Context& context);
[[nodiscard]] std::unique_ptr<const Adapter> make_spark_application(api::KindDescription description);
[[nodiscard]] std::unique_ptr<const Adapter> make_train_job(api::KindDescription description, const Context& context);

[[nodiscard]] std::unique_ptr<const Adapter> make_deployment();
[[nodiscard]] std::unique_ptr<const Adapter> make_stateful_set();
[[nodiscard]] std::unique_ptr<const Adapter> make_leader_worker_set(const Context& context);

/// The fields of a pod that bear on where it fits and what it costs, in a form that can be compared.
[[nodiscard]] Json scheduling_shape(const Json& pod_spec);

// Labels that the pods of Jobs, JobSets and Kubeflow's jobs are numbered by.
inline constexpr std::string_view completion_index_label = "batch.kubernetes.io/job-completion-index";
inline constexpr std::string_view job_index_label = "jobset.sigs.k8s.io/job-index";
inline constexpr std::string_view replica_index_label = "training.kubeflow.org/replica-index";

}  // namespace berth::jobs
