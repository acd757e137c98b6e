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
  int64_t diverged_at = 0;  ///< The step at which gradients stopped being finite for good. No update follows it.

  // Keras's dynamic loss scaling, which keeps float16 gradients in range.
  bool scales_loss = false;
  float loss_scale = 1;
  int32_t sound_streak = 0;
  int32_t overflow_streak = 0;

  // For the step in hand.
  uint32_t saw_non_finite = 0;
  bool applies = false;
  float step_size = 0;
  float gradient_scale = 1;

  static UpdateState fresh(bool scales_loss) {
    return {.scales_loss = scales_loss, .loss_scale = scales_loss ? 0x1p15F : 1};
  }
};

}  // namespace raylite
