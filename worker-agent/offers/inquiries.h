#pragma once

#include <map>

#include "worker-agent/offers/offers.h"

namespace berth::agent {

/// What would come of an offer, or what is to come of the job's standing one. Changes nothing.
[[nodiscard]] protocol::Prognosis answer_inquiry(const protocol::Inquiry& inquiry, const control::ClusterModel& model,
                                                 Offers& offers, const std::map<JobUid, HubJob>& hub_jobs,
                                                 const Settings& settings);

}  // namespace berth::agent
