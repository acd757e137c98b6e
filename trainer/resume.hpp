#pragma once

#include "trainer/job.hpp"
#include "trainer/run_folder.hpp"

namespace raylite::trainer {

/// Settles the job as the folder's run was settled, on however many workers it now gets. A change to the model or to
/// anything else that shapes the result is refused by name. An empty folder changes nothing.
void prepare_to_resume(Job& job, std::string_view model_json, const RunFolder& folder);

/// Takes over how the folder's run read its data.
void prepare_to_evaluate(Job& job, std::string_view model_json, const RunFolder& folder);

}  // namespace raylite::trainer
