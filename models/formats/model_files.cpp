#include "models/formats/model_files.hpp"

#include <fcntl.h>

#include "base/text.hpp"
#include "models/formats/hdf5.hpp"
#include "models/formats/json.hpp"
#include "models/formats/safetensors.hpp"
#include "models/formats/zip.hpp"

namespace raylite {
namespace {

constexpr const char* metadata_member = "metadata.json";
constexpr size_t max_model_bytes = 8 << 20;
constexpr size_t max_weights_bytes = size_t{32} << 30;
constexpr const char* config_member = "config.json";
constexpr const char* weights_member = "model.weights.h5";

std::string start_of(const fs::path& file) { return File(file, O_RDONLY).read_at(0, 4); }
bool is_zip(const fs::path& file) { return start_of(file) == "PK\3\4"; }

/// Each tensor's name, and its path in a Keras 3 weights file.
std::vector<std::pair<std::string, std::string>> paths_of(const KerasModel& keras) {
  std::vector<std::pair<std::string, std::string>> paths;
  for (const Layer& layer : keras.model.layers) {
    for (int index = 0; const std::string& variable : variables_of(layer.kind)) {
      paths.emplace_back(layer.name + "/" + variable,
                         fmt::format("{}/vars/{}", keras.origins.at(layer.name).path, index++));
    }
  }
  return paths;
}

std::vector<Tensor> read_numbered(const Hdf5& file, const KerasModel& keras) {
  std::map<std::string, std::string> stored;
  for (const std::string& path : file.datasets()) {
    // Keras 2.12 names the list of layers otherwise, and on Windows the separator differs.
    const std::string plain = replace_all(replace_all(path, "\\", "/"), "_layer_checkpoint_dependencies", "layers");
    if (plain.starts_with("/layers/")) stored[plain] = path;
  }
  std::vector<Tensor> tensors;
  for (const auto& [name, path] : paths_of(keras)) {
    if (const auto entry = stored.extract(path)) tensors.emplace_back(file.read(entry.mapped())).name = name;
  }
  if (!stored.empty()) throw Error("the model has no place for its array {}", stored.begin()->second);
  return tensors;
}

/// The older format has a group for each outermost layer. Keras pairs those with a model's by order, and so does this
/// where the names differ.
std::vector<Tensor> read_grouped(const Hdf5& file, const std::string& root, const KerasModel& keras) {
  std::vector<std::string> groups = file.texts(root, "layer_names");
  std::erase_if(groups, [&](const std::string& group) { return file.texts(root + group, "weight_names").empty(); });
  std::vector<std::string> outermost;
  std::map<std::pair<std::string, std::string>, const Layer*> layers;  // By their outermost name and their own.
  for (const Layer& layer : keras.model.layers) {
    if (variables_of(layer.kind).empty()) continue;
    const auto& names = keras.origins.at(layer.name).names;
    if (outermost.empty() || outermost.back() != names.front()) outermost.push_back(names.front());
    layers[{names.front(), names.size() > 1 ? names.back() : ""}] = &layer;
  }
  const bool by_order = groups.size() == outermost.size() && !std::ranges::is_permutation(groups, outermost);

  std::vector<Tensor> tensors;
  for (size_t index = 0; index < groups.size(); ++index) {
    const std::string& outer = by_order ? outermost[index] : groups[index];
    for (size_t position = 0; const std::string& weight : file.texts(root + groups[index], "weight_names")) {
      Tensor& tensor = tensors.emplace_back(file.read(fmt::format("{}{}/{}", root, groups[index], weight)));
      const fs::path path = replace_all(weight.substr(0, weight.rfind(':')), "depthwise_kernel", "kernel");
      if (const auto own = layers.find({outer, ""});
          own != layers.end() && position < variables_of(own->second->kind).size()) {
        tensor.name = own->second->name + "/" + variables_of(own->second->kind)[position++];
      } else if (const auto inner = layers.find({outer, path.parent_path().filename()}); inner != layers.end()) {
        tensor.name = inner->second->name + "/" + path.filename().string();
      } else {
        tensor.name = groups[index] + "/" + path.filename().string();  // Loading will name it as left over.
      }
    }
  }
  return tensors;
}

std::vector<Tensor> read_weights(const Hdf5& file, const KerasModel& keras) {
  for (const char* root : {"/model_weights/", "/"}) {
    if (!file.texts(root, "layer_names").empty()) return read_grouped(file, root, keras);
  }
  return read_numbered(file, keras);
}

/// A file of weights alone takes `otherwise` as its model.
ModelFile read_archive(const fs::path& file, const KerasModel* otherwise) {
  if (is_zip(file)) {
    KerasModel keras = import_keras(read_from_zip(file, config_member, max_model_bytes));
    auto weights = read_weights(Hdf5(read_from_zip(file, weights_member, max_weights_bytes)), keras);
    const Json metadata = Json::parse(read_from_zip(file, metadata_member, max_model_bytes), nullptr, false);
    const Json names = metadata.is_object() ? metadata.value("class_names", Json::array()) : Json::array();
    const bool has_names = names.is_array() && std::ranges::all_of(names, &Json::is_string);
    return {std::move(keras), std::move(weights),
            has_names ? names.get<std::vector<std::string>>() : std::vector<std::string>()};
  }
  const Hdf5 archive(read_file(file));
  const auto config = archive.texts("/", "model_config");
  if (config.empty() && otherwise == nullptr) throw Error("it holds weights but no model; give it as model.weights");
  const KerasModel keras =
      config.empty() ? *otherwise
                     : import_keras(config[0], archive.texts("/", "keras_version") < std::vector<std::string>{"3"});
  return {keras, read_weights(archive, keras)};
}

/// Keras pairs the layers of two models by their order, whatever their names.
std::vector<Tensor> named_for(const KerasModel& model, ModelFile file) {
  const auto names_in = [](const KerasModel& keras) {
    std::vector<std::string> names;
    for (const Layer& layer : keras.model.layers) {
      for (const std::string& variable : variables_of(layer.kind))
        names.push_back(fmt::format("{}/{}", layer.name, variable));
    }
    return names;
  };
  const std::vector ours = names_in(model);
  const std::vector theirs = names_in(file.keras);
  const auto variable = [](const std::string& name) { return name.substr(name.rfind('/')); };
  if (std::ranges::is_permutation(ours, theirs) || !std::ranges::equal(ours, theirs, {}, variable, variable))
    return std::move(file.weights);
  for (Tensor& tensor : file.weights) {
    if (const auto found = std::ranges::find(theirs, tensor.name); found != theirs.end())
      tensor.name = ours[found - theirs.begin()];
  }
  return std::move(file.weights);
}

}  // namespace

bool is_keras_archive(const fs::path& file) { return is_zip(file) || Hdf5::recognizes(start_of(file)); }

ModelFile read_model_file(const fs::path& file) {
  if (is_keras_archive(file)) return blaming(file.string(), [&] { return read_archive(file, nullptr); });
  const std::string json = read_file(file, max_model_bytes);
  return blaming(file.string(), [&] { return ModelFile{import_keras(json)}; });
}

std::vector<Tensor> read_weights_file(const fs::path& file, const KerasModel& model) {
  const bool is_archive = is_keras_archive(file);
  return blaming(file.string(), [&] {
    return is_archive ? named_for(model, read_archive(file, &model)) : from_safetensors(read_file(file));
  });
}

void write_keras_file(const fs::path& file, const Model& model, const std::vector<Tensor>& weights,
                      const std::vector<std::string>& class_names) {
  const std::string json = to_keras(model);
  std::vector<Tensor> stored;
  for (const auto& [name, path] : paths_of(import_keras(json))) {
    const auto tensor = std::ranges::find(weights, name, &Tensor::name);
    if (tensor == weights.end()) throw Error("the tensor {} is missing", name);
    stored.emplace_back(*tensor).name = path;
  }
  const Json metadata{{"keras_version", "3.0.0"}, {"class_names", class_names}};
  blaming("cannot write " + file.string(), [&] {
    write_zip(file, {{metadata_member, metadata.dump()}, {config_member, json}, {weights_member, Hdf5::write(stored)}});
  });
}

}  // namespace raylite
