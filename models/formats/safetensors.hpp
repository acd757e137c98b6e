#pragma once

#include <map>
#include <string>
#include <string_view>

#include "models/shape.hpp"

namespace raylite {

using Metadata = std::map<std::string, std::string>;

std::string to_safetensors(std::vector<Tensor> tensors, const Metadata& metadata = {});

/// Floats of any width become float32.
std::vector<Tensor> from_safetensors(std::string_view bytes, Metadata* metadata = nullptr);

}  // namespace raylite
