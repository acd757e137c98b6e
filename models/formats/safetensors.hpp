#pragma once

#include <string>
#include <string_view>

#include "models/model.hpp"

namespace raylite {

std::string to_safetensors(const std::vector<Tensor>& tensors);

/// All tensors must be float32.
std::vector<Tensor> from_safetensors(std::string_view bytes);

}  // namespace raylite
