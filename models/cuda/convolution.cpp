#include "base/error.hpp"
#include "models/cuda/context.hpp"

namespace raylite::cuda {
namespace {

/// An algorithm that wants more than this share of the free memory is passed over.
constexpr size_t workspace_share = 4;

// cuDNN's three passes differ in their functions, and in which descriptor stands in which place.

struct Forward {
  using Timing = cudnnConvolutionFwdAlgoPerf_t;
  static constexpr auto time = cudnnFindConvolutionForwardAlgorithm;
  static constexpr auto workspace = cudnnGetConvolutionForwardWorkspaceSize;
  static constexpr auto run = cudnnConvolutionForward;
  static auto operands(const ConvolutionDescriptors& d) {
    return std::tuple(d.input.get(), d.filter.get(), d.output.get());
  }
};

struct BackwardData {
  using Timing = cudnnConvolutionBwdDataAlgoPerf_t;
  static constexpr auto time = cudnnFindConvolutionBackwardDataAlgorithm;
  static constexpr auto workspace = cudnnGetConvolutionBackwardDataWorkspaceSize;
  static constexpr auto run = cudnnConvolutionBackwardData;
  static auto operands(const ConvolutionDescriptors& d) {
    return std::tuple(d.filter.get(), d.output.get(), d.input.get());
  }
};

struct BackwardFilter {
  using Timing = cudnnConvolutionBwdFilterAlgoPerf_t;
  static constexpr auto time = cudnnFindConvolutionBackwardFilterAlgorithm;
  static constexpr auto workspace = cudnnGetConvolutionBackwardFilterWorkspaceSize;
  static constexpr auto run = cudnnConvolutionBackwardFilter;
  static auto operands(const ConvolutionDescriptors& d) {
    return std::tuple(d.input.get(), d.output.get(), d.filter.get());
  }
};

/// Picks the fastest algorithm that fits and really runs. Each pass needs descriptors of its own,
/// since they hold its math type.
template <class Pass>
Launch bind_pass(const ConvolutionDescriptors& described, const void* first, const void* second, void* result,
                 Context& context) {
  const auto [first_shape, second_shape, result_shape] = Pass::operands(described);
  cudnnConvolutionDescriptor_t convolution = described.convolution.get();
  const bool is_float = context.arithmetic().precision == ElementType::float32;
  // The default lets float32 use TF32.
  const cudnnMathType_t float_math = context.arithmetic().tf32 ? CUDNN_DEFAULT_MATH : CUDNN_FMA_MATH;
  check(cudnnSetConvolutionMathType(convolution, is_float ? float_math : CUDNN_TENSOR_OP_MATH), "set a math type");

  std::array<typename Pass::Timing, 32> fastest_first{};
  int count = 0;
  context.device().synchronize();
  check(Pass::time(context.cudnn(), first_shape, second_shape, convolution, result_shape, fastest_first.size(), &count,
                   fastest_first.data()),
        "time a convolution");

  for (const auto& timing : std::span(fastest_first).first(count)) {
    if (timing.status != CUDNN_STATUS_SUCCESS) continue;
    // The search also tries the default math type, which must not bring TF32 back in.
    check(cudnnSetConvolutionMathType(convolution, is_float ? float_math : timing.mathType), "set a math type");
    size_t bytes = 0;
    const auto sized =
        Pass::workspace(context.cudnn(), first_shape, second_shape, convolution, result_shape, timing.algo, &bytes);
    if (sized != CUDNN_STATUS_SUCCESS || bytes > context.device().free_bytes() / workspace_share) continue;
    context.reserve_workspace(bytes);
    const auto run = [=, &context, algorithm = timing.algo] {
      const auto [a, b, c] = Pass::operands(described);
      return Pass::run(context.cudnn(), &one, a, first, b, second, convolution, algorithm, context.workspace(), bytes,
                       &zero, c, result);
    };
    if (run() == CUDNN_STATUS_SUCCESS) return [run] { check(run(), "run a convolution"); };
  }
  throw Error(
      "cuDNN cannot run a convolution of this model in {} within the GPU's free memory; lower train.batch, or try "
      "another train.precision",
      name_of(context.arithmetic().precision));
}

/// One layer's view of its operands as cuDNN wants them.
class Convolution {
 public:
  Convolution(const auto& op, const Bindings& bindings, Context& context)
      : window_(op.window),
        filters_(op.filters),
        groups_(op.groups),
        rows_(bindings.graph.rows),
        context_(context),
        canvas_(describe().canvas) {}

  ConvolutionDescriptors describe() const {
    return {window_, filters_, groups_, rows_, context_.arithmetic().precision};
  }
  size_t patch_size() const { return static_cast<size_t>(window_.size.area()) * window_.channels / groups_; }
  void* filter(const float* kernel) const { return context_.working_copy(kernel, patch_size() * filters_); }

  /// Null if the input itself will do.
  void* make_canvas() const {
    if (canvas_ == window_.input) return nullptr;
    return context_.allocate(elements_of(canvas_) * size_of(context_.arithmetic().precision));
  }
  Launch onto_canvas(const void* images, void* canvas) const {
    return recanvas(window_.input, canvas_, images, canvas);
  }
  Launch off_canvas(const void* canvas, void* images) const { return recanvas(canvas_, window_.input, canvas, images); }

 private:
  size_t elements_of(Extent size) const { return static_cast<size_t>(rows_) * size.area() * window_.channels; }

  Launch recanvas(Extent from, Extent to, const void* input, void* output) const {
    return context_.with_real([&]<class Real>(Real) {
      return context_.bind(elements_of(to), Paste<Real>{{from, window_.channels},
                                                        {to, window_.channels},
                                                        {},
                                                        true,
                                                        static_cast<const Real*>(input),
                                                        static_cast<Real*>(output)});
    });
  }

  ops::Window window_;
  int filters_;
  int groups_;
  int rows_;
  Context& context_;
  Extent canvas_;
};

}  // namespace

Launches bind(const ops::Convolve& op, const Bindings& bindings, Context& context) {
  const Convolution layer(op, bindings, context);
  const float* kernel = bindings.address(op.kernel);
  Launches launches{context.bind_conversion(kernel, layer.patch_size(), op.filters, layer.filter(kernel))};
  void* input = bindings.address<void>(op.input);
  if (void* canvas = layer.make_canvas()) launches.push_back(layer.onto_canvas(std::exchange(input, canvas), canvas));
  launches.push_back(
      bind_pass<Forward>(layer.describe(), input, layer.filter(kernel), bindings.address<void>(op.output), context));
  return launches;
}

Launches bind(const ops::ConvolveGradient& op, const Bindings& bindings, Context& context) {
  const Convolution layer(op, bindings, context);
  const void* gradient = bindings.address<void>(op.output_gradient);
  void* canvas = layer.make_canvas();
  Launches launches;
  if (float* kernel_gradient = bindings.address(op.kernel_gradient)) {
    void* filter_gradient = layer.filter(kernel_gradient);
    void* input = bindings.address<void>(op.input);
    if (canvas != nullptr) launches.push_back(layer.onto_canvas(std::exchange(input, canvas), canvas));
    launches.push_back(bind_pass<BackwardFilter>(layer.describe(), input, gradient, filter_gradient, context));
    launches.push_back(context.with_real([&]<class Real>(Real) {
      const Convert<Real, float> back{narrow(op.filters), narrow(layer.patch_size()),
                                      static_cast<const Real*>(filter_gradient), kernel_gradient};
      return context.bind(layer.patch_size() * op.filters, back);
    }));
  }
  if (void* input_gradient = bindings.address<void>(op.input_gradient)) {
    const void* filter = layer.filter(bindings.address(op.kernel));
    launches.push_back(bind_pass<BackwardData>(layer.describe(), filter, gradient,
                                               canvas != nullptr ? canvas : input_gradient, context));
    if (canvas != nullptr) launches.push_back(layer.off_canvas(canvas, input_gradient));
  }
  return launches;
}

}  // namespace raylite::cuda
