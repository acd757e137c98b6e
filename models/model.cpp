#include "models/model.hpp"

#include <set>

#include "base/error.hpp"

namespace raylite {

Model spelled_out(Model model) {
  std::map<size_t, int> kind_counts;
  std::set names{model.input_name};
  for (const std::string* previous = &model.input_name; Layer & layer : model.layers) {
    if (layer.name.empty()) {
      const int earlier = kind_counts[layer.kind.index()]++;
      layer.name = snake_case(class_name_of(layer.kind)) + (earlier == 0 ? "" : fmt::format("_{}", earlier));
    }
    if (layer.inputs.empty()) layer.inputs = {*previous};
    for (const std::string& input : layer.inputs) {
      if (!names.contains(input))
        throw UsageError("layer '{}': its input '{}' is not an earlier layer", layer.name, input);
    }
    if (!names.insert(layer.name).second) throw UsageError("layer '{}': another layer has the same name", layer.name);
    previous = &layer.name;
  }
  return model;
}

std::string snake_case(std::string_view class_name) {
  const auto is_lower = [&](size_t at) {
    return at < class_name.size() && class_name[at] >= 'a' && class_name[at] <= 'z';
  };
  std::string name;
  for (size_t at = 0; at < class_name.size(); ++at) {
    const bool is_upper = class_name[at] >= 'A' && class_name[at] <= 'Z';
    if (is_upper && at > 0 && (is_lower(at - 1) || is_lower(at + 1))) name += '_';
    name += is_upper ? static_cast<char>(class_name[at] - 'A' + 'a') : class_name[at];
  }
  return name;
}

}  // namespace raylite
