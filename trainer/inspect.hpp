#pragma once

#include "models/model.hpp"
#include "trainer/group/event.hpp"

namespace raylite::trainer {

/// A `reply` with the named tensor's statistics, or with no name, all names. An unknown one gets a `refusal`.
Event inspect(const std::vector<Tensor>& tensors, const std::string& name);

}  // namespace raylite::trainer
