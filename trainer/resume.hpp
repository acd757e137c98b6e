#pragma once

#include "trainer/job.hpp"
#include "trainer/run_folder.hpp"

namespace raylite::trainer {

/// Refuses a model other than the one in the folder, naming the difference.
void check_same_model(const RunFolder& folder, std::string_view model_json);

/// Settles the job as the folder's run was settled, on however many workers it now gets. A change to anything that
/// shapes the result is refused by name.
void continue_recipe(Job& job, const RunFolder& folder);

}  // namespace raylite::trainer
