#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define RAYLITE_EVERYWHERE __host__ __device__ __forceinline__
#else
#define RAYLITE_EVERYWHERE [[gnu::always_inline]] inline
#endif

namespace raylite {

struct Adam {
  static constexpr int slots = 2;  ///< Numbers kept for each weight.

  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;
};

/// The optimizer's scalars. They live on the device, so that the host need not wait for a step to start the next.
struct UpdateState {
  int64_t steps = 0;
  int64_t updates = 0;
  int64_t diverged_at = 0;  ///< The first step whose loss or gradient was not finite. No update is made from then on.

  // For the step in hand.
  uint32_t saw_non_finite = 0;
  bool applies = false;
  float step_size = 0;
};

}  // namespace raylite
