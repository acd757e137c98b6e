#pragma once

#include "models/cpu/kernels.hpp"

namespace raylite::cpu {

/// Both gradients of a convolution that a max-pool follows.
RowKernel bind_pooled_gradient(const ops::ConvolveGradient& op, const Bindings& bindings);

}  // namespace raylite::cpu
