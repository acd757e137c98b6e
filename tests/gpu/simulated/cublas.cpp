#include <cublasLt.h>

#include <algorithm>
#include <cstring>

#include "tests/gpu/simulated/simulated.hpp"

using simulated::Reals;

namespace {

constexpr cublasStatus_t ok = CUBLAS_STATUS_SUCCESS;

/// Column-major.
struct Layout {
  Reals::Type type;
  size_t rows, columns, stride;
};

struct Description {
  int32_t turns_a = CUBLAS_OP_N;
  int32_t turns_b = CUBLAS_OP_N;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;
};

Layout& own(cublasLtMatrixLayout_t layout) { return *reinterpret_cast<Layout*>(layout); }
Description& own(cublasLtMatmulDesc_t description) { return *reinterpret_cast<Description*>(description); }

template <class T>
cublasStatus_t take(T& field, const void* value, size_t bytes) {
  std::memcpy(static_cast<void*>(&field), value, std::min(bytes, sizeof(T)));
  return bytes == sizeof(T) ? ok : CUBLAS_STATUS_INVALID_VALUE;
}

}  // namespace

const char* cublasLtGetStatusString(cublasStatus_t) { return "simulated error"; }
cublasStatus_t cublasLtCreate(cublasLtHandle_t*) { return ok; }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t) { return ok; }
cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t*) { return ok; }
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t) { return ok; }
cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t, cublasLtMatmulPreferenceAttributes_t,
                                                    const void*, size_t) {
  return ok;
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type, uint64_t rows,
                                          uint64_t columns, int64_t stride) {
  const auto narrow = type == CUDA_R_16F ? Reals::Type::half : Reals::Type::brain;
  *layout = reinterpret_cast<cublasLtMatrixLayout_t>(
      new Layout{type == CUDA_R_32F ? Reals::Type::single : narrow, rows, columns, static_cast<size_t>(stride)});
  return ok;
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  delete &own(layout);
  return ok;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* description, cublasComputeType_t, cudaDataType_t) {
  *description = reinterpret_cast<cublasLtMatmulDesc_t>(new Description);
  return ok;
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t description) {
  delete &own(description);
  return ok;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t description,
                                              cublasLtMatmulDescAttributes_t attribute, const void* value,
                                              size_t bytes) {
  switch (attribute) {
    case CUBLASLT_MATMUL_DESC_TRANSA: return take(own(description).turns_a, value, bytes);
    case CUBLASLT_MATMUL_DESC_TRANSB: return take(own(description).turns_b, value, bytes);
    case CUBLASLT_MATMUL_DESC_EPILOGUE: return take(own(description).epilogue, value, bytes);
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER: return take(own(description).bias, value, bytes);
    default: return CUBLAS_STATUS_NOT_SUPPORTED;
  }
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t description,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatmulPreference_t, int,
                                              cublasLtMatmulHeuristicResult_t* results, int* count) {
  if (own(description).epilogue != CUBLASLT_EPILOGUE_DEFAULT && simulated::setting("SIMULATED_NO_EPILOGUE", 0) != 0) {
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  *count = own(description).epilogue == CUBLASLT_EPILOGUE_BIAS ? 2 : 1;  // Timing is slow here, so most get no choice.
  results[0] = results[1] = {.workspaceSize = 2000, .state = ok};
  return ok;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t description, const void*, const void* a_data,
                              cublasLtMatrixLayout_t a_layout, const void* b_data, cublasLtMatrixLayout_t b_layout,
                              const void*, const void*, cublasLtMatrixLayout_t, void* d_data,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t*, void*, size_t,
                              cudaStream_t) {
  const Description how = own(description);
  const Layout a = own(a_layout), b = own(b_layout), d = own(d_layout);
  const bool turns_a = how.turns_a == CUBLAS_OP_T;
  const bool turns_b = how.turns_b == CUBLAS_OP_T;
  const size_t depth = turns_a ? a.rows : a.columns;
  if (d.rows != (turns_a ? a.columns : a.rows) || d.columns != (turns_b ? b.rows : b.columns) ||
      depth != (turns_b ? b.columns : b.rows) || a.type != b.type) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  simulated::enqueue([=] {
    for (size_t j = 0; j < d.columns; ++j) {
      for (size_t i = 0; i < d.rows; ++i) {
        float sum = (how.epilogue & CUBLASLT_EPILOGUE_BIAS) != 0 ? Reals{how.bias, d.type}[i] : 0;
        for (size_t k = 0; k < depth; ++k) {
          sum += Reals{a_data, a.type}[turns_a ? k + i * a.stride : i + k * a.stride] *
                 Reals{b_data, b.type}[turns_b ? j + k * b.stride : k + j * b.stride];
        }
        Reals{d_data, d.type}.set(i + j * d.stride,
                                  (how.epilogue & CUBLASLT_EPILOGUE_RELU) != 0 ? std::max(sum, 0.0F) : sum);
      }
    }
  });
  return ok;
}
