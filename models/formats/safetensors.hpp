#pragma once

#include <map>
#include <string>
#include <string_view>

#include "models/shape.hpp"

namespace raylite {

using Metadata = std::map<std::string, std::string>;

/// A file is this header, and then each tensor's bytes.
std::string safetensors_header(const std::vector<Tensor>& tensors, const Metadata& metadata);
std::string_view bytes_in(const Tensor& tensor);
std::string to_safetensors(std::vector<Tensor> tensors, const Metadata& metadata = {});

/// Floats of any width become float32. Given an `owner` of the bytes, tensors stay where they lie if they can.
std::vector<Tensor> from_safetensors(std::string_view bytes, Metadata* metadata = nullptr,
                                     const std::shared_ptr<const void>& owner = {});

}  // namespace raylite
