#pragma once

#include <cstdint>
#include <optional>

#ifdef __CUDACC__
#define RAYLITE_EVERYWHERE __host__ __device__ __forceinline__
#else
#define RAYLITE_EVERYWHERE [[gnu::always_inline]] inline
#endif

namespace raylite {

/// Keras's optimizers, with its arguments and defaults. Each kind reads only its own.
struct Optimizer {
  enum class Kind : uint8_t { sgd, adam, adamw, rmsprop, adagrad, adadelta, ftrl };
  Kind kind = Kind::adam;

  double momentum = 0;
  bool nesterov = false;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  bool amsgrad = false;
  std::optional<double> rho;  ///< 0.95 for Adadelta, and 0.9 for RMSprop.
  bool centered = false;
  double epsilon = 1e-7;
  double initial_accumulator_value = 0.1;
  double learning_rate_power = -0.5;
  double l1_regularization_strength = 0;
  double l2_regularization_strength = 0;
  double l2_shrinkage_regularization_strength = 0;
  double beta = 0;

  std::optional<double> weight_decay;  ///< 0.004 for AdamW, and otherwise 0.
  std::optional<double> clipvalue;
  std::optional<double> clipnorm;  ///< For each tensor.
  std::optional<double> global_clipnorm;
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
  float gradient_scale = 1;

  static UpdateState fresh(bool scales_loss) {
    return {.scales_loss = scales_loss, .loss_scale = scales_loss ? 0x1p15F : 1};
  }
};

}  // namespace raylite
