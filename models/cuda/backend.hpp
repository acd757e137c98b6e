#pragma once

#include "models/backend.hpp"

namespace raylite::cuda {

/// Without `replays`, every launch is made afresh, which is slower and shows that CUDA graphs keep the results.
extern "C" [[gnu::visibility("default")]] graph::Backend* raylite_cuda_backend(Device& device,
                                                                               const graph::Arithmetic& arithmetic,
                                                                               bool replays);

}  // namespace raylite::cuda
