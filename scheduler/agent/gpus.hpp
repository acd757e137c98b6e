#pragma once

#include <optional>

#include "scheduler/records.hpp"

namespace raylite::scheduler {

/// This machine's GPUs as the driver's management library lists them, which creates no CUDA context.
GpuInventory list_gpus();

/// Those that a node offers, given CUDA_VISIBLE_DEVICES and --gpus, each if it is set.
GpuInventory choose_gpus(GpuInventory machine, const char* visible, std::optional<int> count);

}  // namespace raylite::scheduler
