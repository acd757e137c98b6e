#pragma once

#include "models/cpu/kernels.hpp"

/// A large kernel over small images would be fetched from memory again for each sample's few pixels. So the patches of
/// many samples are copied into one matrix, for one product.
namespace raylite::cpu::whole_pass {

bool suits(const ops::Window& window, int filters);

graph::Launch bind(const ops::Convolve& op, const Bindings& bindings);
graph::Launch bind(const ops::ConvolveGradient& op, const Bindings& bindings);

}  // namespace raylite::cpu::whole_pass
