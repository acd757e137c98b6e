#pragma once

#include "trainer/job.hpp"
#include "trainer/run_folder.hpp"

/// Going on from a run folder. Each of these refuses a difference by name.
namespace raylite::trainer {

/// Takes over how the run read its data, where the job leaves that open or only evaluates.
void inherit_reading(Job& job, const RunFolder& folder, bool only_evaluates);

/// If `model.weights` are a run's, returns its job, and takes over the preprocessing and features that they need.
std::optional<Job> inherit_from_weights(Job& job);

void check_same_model(const RunFolder& folder, std::string_view model_json);

/// Settles the job as the run was settled, on however many workers it now gets.
void continue_recipe(Job& job, const RunFolder& folder);

}  // namespace raylite::trainer
