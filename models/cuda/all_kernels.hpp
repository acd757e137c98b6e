#pragma once

#include "models/cuda/batch_norm_kernels.hpp"  // IWYU pragma: export
#include "models/cuda/embedding_kernels.hpp"   // IWYU pragma: export
#include "models/cuda/pooling_kernels.hpp"     // IWYU pragma: export
#include "models/cuda/update_kernels.hpp"      // IWYU pragma: export
