// cuBLASLt is column-major, so it sees each of our matrices transposed, and computes outputᵀ = kernelᵀ × inputᵀ. That
// also puts the bias along the result's rows, which is where its epilogue adds one.

#include "base/error.hpp"
#include "models/cuda/context.hpp"

namespace raylite::cuda {
namespace {

constexpr size_t max_workspace_bytes = 32 << 20;
constexpr int candidates = 8;
constexpr int timed_runs = 10;
constexpr const char* describing_product = "describe a product";

/// As cuBLASLt sees it.
struct Matrix {
  void* data;
  int rows;
  int columns;
  ElementType type;
  bool is_turned = false;

  Matrix turned() const { return {data, rows, columns, type, true}; }

  Owned<cublasLtMatrixLayout_t> layout() const {
    const cudaDataType_t narrow = type == ElementType::float16 ? CUDA_R_16F : CUDA_R_16BF;
    cublasLtMatrixLayout_t layout = nullptr;
    check(cublasLtMatrixLayoutCreate(&layout, type == ElementType::float32 ? CUDA_R_32F : narrow, rows, columns, rows),
          describing_product);
    return {layout, cublasLtMatrixLayoutDestroy};
  }
};

class Product {
 public:
  Product(const Matrix& left, const Matrix& right, const Matrix& result, Context& context)
      : context_(&context),
        data_{left.data, right.data, result.data},
        layouts_{left.layout(), right.layout(), result.layout()} {
    const bool uses_tf32 = left.type == ElementType::float32 && context.arithmetic().tf32;
    cublasLtMatmulDesc_t description = nullptr;
    check(cublasLtMatmulDescCreate(&description, uses_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F,
                                   CUDA_R_32F),
          describing_product);
    description_ = {description, cublasLtMatmulDescDestroy};
    set(CUBLASLT_MATMUL_DESC_TRANSA, left.is_turned ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_TRANSB, right.is_turned ? CUBLAS_OP_T : CUBLAS_OP_N);
  }

  /// The bias has the result's type.
  void set_epilogue(const void* bias, bool relu) {
    const cublasLtEpilogue_t without_bias = relu ? CUBLASLT_EPILOGUE_RELU : CUBLASLT_EPILOGUE_DEFAULT;
    const cublasLtEpilogue_t with_bias = relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS;
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, bias == nullptr ? without_bias : with_bias);
    if (bias != nullptr) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
  }

  /// With the fastest of the algorithms that cuBLASLt suggests. Empty if it has none.
  Launch try_to_bind() const {
    Launch best;
    float best_ms = 0;
    const auto found = suggestions();
    for (const auto& suggestion : found) {
      context_->reserve_workspace(suggestion.workspaceSize);
      if (run(suggestion) != CUBLAS_STATUS_SUCCESS) continue;
      Launch launch = [*this, suggestion] { check(run(suggestion), "multiply"); };
      if (const float ms = found.size() > 1 ? time(launch) : 0; !best || ms < best_ms) {
        best = std::move(launch);
        best_ms = ms;
      }
    }
    return best;
  }

  Launch bind() const {
    if (Launch launch = try_to_bind()) return launch;
    throw Error("cuBLASLt has no algorithm for a dense layer of this model");
  }

 private:
  template <class T>
  void set(cublasLtMatmulDescAttributes_t attribute, T value) {
    check(cublasLtMatmulDescSetAttribute(description_.get(), attribute, static_cast<const void*>(&value), sizeof(T)),
          describing_product);
  }

  std::vector<cublasLtMatmulHeuristicResult_t> suggestions() const {
    cublasLtMatmulPreference_t preference = nullptr;
    check(cublasLtMatmulPreferenceCreate(&preference), describing_product);
    const Owned<cublasLtMatmulPreference_t> owner(preference, cublasLtMatmulPreferenceDestroy);
    const uint64_t workspace = max_workspace_bytes;
    // Partial sums are kept in float, not rounded to a 16-bit result's type.
    const uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
    check(cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace,
                                               sizeof workspace),
          describing_product);
    check(cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, &reductions,
                                               sizeof reductions),
          describing_product);

    std::vector<cublasLtMatmulHeuristicResult_t> found(candidates);
    int count = 0;
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        context_->cublas(), description_.get(), layouts_[0].get(), layouts_[1].get(), layouts_[2].get(),
        layouts_[2].get(), preference, candidates, found.data(), &count);
    found.resize(status == CUBLAS_STATUS_SUCCESS ? count : 0);
    std::erase_if(found, [](const auto& suggestion) { return suggestion.state != CUBLAS_STATUS_SUCCESS; });
    return found;
  }

  cublasStatus_t run(const cublasLtMatmulHeuristicResult_t& choice) const {
    return cublasLtMatmul(context_->cublas(), description_.get(), &one, data_[0], layouts_[0].get(), data_[1],
                          layouts_[1].get(), &zero, data_[2], layouts_[2].get(), data_[2], layouts_[2].get(),
                          &choice.algo, context_->workspace(), choice.workspaceSize, context_->stream());
  }

  /// As a graph, which is how it will run. Launched one by one, small products would measure only the host.
  float time(const Launch& launch) const {
    const Launch replay = context_->record([&] {
      for (int repeat = 0; repeat < timed_runs; ++repeat) launch();
    });
    replay();
    const auto start = make_event(cudaEventDefault);
    const auto end = make_event(cudaEventDefault);
    check(cudaEventRecord(start.get(), context_->stream()), "time a product");
    replay();
    check(cudaEventRecord(end.get(), context_->stream()), "time a product");
    context_->device().wait_for(end.get());
    float ms = 0;
    check(cudaEventElapsedTime(&ms, start.get(), end.get()), "time a product");
    return ms;
  }

  Context* context_;
  std::array<void*, 3> data_;
  std::array<Owned<cublasLtMatrixLayout_t>, 3> layouts_;
  Owned<cublasLtMatmulDesc_t> description_;
};

/// The weights in the activations' type. With `launches`, also queues there what brings that copy up to date.
void* as_real(ops::ValueId id, const Bindings& bindings, Context& context, Launches* launches = nullptr) {
  float* weights = bindings.address(id);
  if (weights == nullptr || context.arithmetic().precision == ElementType::float32) return weights;
  void* copy = context.working_copy(weights, bindings[id].elements);
  if (launches != nullptr) launches->push_back(context.bind_conversion(weights, bindings[id].elements, 1, copy));
  return copy;
}

Matrix activations(ops::ValueId id, const Bindings& bindings) {
  return {bindings.address<void>(id), static_cast<int>(bindings[id].elements), bindings.graph.rows, bindings[id].type};
}

}  // namespace

Launches bind(const ops::Multiply& op, const Bindings& bindings, Context& context) {
  Launches launches;
  const Matrix kernel{as_real(op.kernel, bindings, context, &launches), op.units, op.inputs,
                      context.arithmetic().precision};
  const auto product = [&] {
    return Product(kernel, activations(op.input, bindings), activations(op.output, bindings), context);
  };
  Product fused = product();
  fused.set_epilogue(as_real(op.epilogue.bias, bindings, context, &launches), op.epilogue.relu);
  if (Launch launch = fused.try_to_bind()) {
    launches.push_back(std::move(launch));
  } else {
    launches.push_back(product().bind());
    launches.push_back(cuda::bind(ops::Activate{op.units, op.output, op.output, op.epilogue}, bindings, context)[0]);
  }
  return launches;
}

Launches bind(const ops::MultiplyGradient& op, const Bindings& bindings, Context& context) {
  const Matrix gradient = activations(op.output_gradient, bindings);
  const Matrix kernel_gradient{bindings.address(op.kernel_gradient), op.units, op.inputs, ElementType::float32};
  Launches launches;
  if (op.kernel_gradient != ops::none)
    launches.push_back(Product(gradient, activations(op.input, bindings).turned(), kernel_gradient, context).bind());
  if (op.input_gradient == ops::none) return launches;
  const Matrix kernel{as_real(op.kernel, bindings, context), op.units, op.inputs, context.arithmetic().precision};
  launches.push_back(Product(kernel.turned(), gradient, activations(op.input_gradient, bindings), context).bind());
  return launches;
}

}  // namespace raylite::cuda
