#include "models/cuda/context.hpp"
#include "models/cuda/embedding_kernels.hpp"

namespace raylite::cuda {
namespace {

template <class T>
const T* on_device(const std::vector<T>& array, Context& context) {
  T* copy = context.allocate<T>(array.size());
  context.device().upload(copy, array.data(), array.size() * sizeof(T));
  return copy;
}

LookupMap map_of(const auto& op, size_t width, const Bindings& bindings, Context& context) {
  std::vector<LookupMap::Column> columns(width, {UINT32_MAX, 0});
  for (uint32_t index = 0; const ops::Lookup& lookup : op.lookups) {
    for (auto& column : std::span(columns).subspan(lookup.column, lookup.width))
      column = {std::min(column.first_lookup, index), index + 1};
    ++index;
  }
  return {bindings.memory.pass,        on_device(op.lookups, context),
          on_device(columns, context), narrow(width),
          op.ids_per_sample,           bindings.memory.ids};
}

}  // namespace

Launches bind(const ops::Embed& op, const Bindings& bindings, Context& context) {
  const LookupMap map = map_of(op, bindings[op.output].elements, bindings, context);
  return {context.with_real([&]<class Real>(Real) {
    return context.bind(count_of(bindings, op.output),
                        Embed<Real>{map, bindings.address(op.tables), bindings.address<Real>(op.output)});
  })};
}

Launches bind(const ops::EmbedGradient& op, const Bindings& bindings, Context& context) {
  const LookupMap map = map_of(op, bindings[op.output_gradient].elements, bindings, context);
  return {context.with_real([&]<class Real>(Real) {
    return context.bind(
        count_of(bindings, op.output_gradient),
        EmbedGradient<Real>{map, bindings.memory.touched, bindings.memory.places,
                            bindings.address<Real>(op.output_gradient), bindings.address(op.row_gradients)});
  })};
}

Launches bind(const ops::ClearRows& op, const Bindings& bindings, Context& context) {
  return {context.bind(bindings[op.row_gradients].elements,
                       ClearRows{bindings.memory.touched, bindings.address(op.row_gradients)})};
}

Launches bind(const ops::PlaceRows& op, const Bindings& bindings, Context& context) {
  return {context.bind(bindings[op.values].elements, PlaceRows{{bindings.memory.touched, op.table, op.width},
                                                               bindings.address(op.values),
                                                               bindings.address(op.weights)})};
}

}  // namespace raylite::cuda
