#pragma once

#include "trainer/inputs.hpp"

namespace raylite::trainer {

data::Encoding read_encoding(const fs::path& file);

data::TableFiles table_files(const Job& job, const fs::path& folder, const std::string& pattern);

/// The tabular part of `gather_inputs`. It encodes each split once, into the store, and returns a model to suit.
Model encode_tables(Job& job, const fs::path& folder, const std::optional<fs::path>& earlier_run,
                    const actors::Cluster& cluster, Inputs& inputs);

}  // namespace raylite::trainer
