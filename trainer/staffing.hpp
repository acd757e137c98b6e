#pragma once

#include "trainer/group/worker_group.hpp"
#include "trainer/job.hpp"

namespace raylite::trainer {

/// How many workers a job gets on these nodes, and what each holds.
GroupOptions staff(const Job& job, const std::vector<scheduler::NodeInfo>& nodes, double wait_seconds = 0);

}  // namespace raylite::trainer
