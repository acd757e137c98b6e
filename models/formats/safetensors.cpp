#include "models/formats/safetensors.hpp"

#include "base/bytes.hpp"
#include "base/device/element_type.hpp"
#include "models/formats/json.hpp"

namespace raylite {
namespace {

constexpr uint64_t max_header_bytes = 100'000'000;

Tensor read_tensor(const std::string& name, const Json& entry, std::string_view data) {
  static const std::map<std::string, ElementType> types{{"F32", ElementType::float32},
                                                        {"F64", ElementType::float64},
                                                        {"F16", ElementType::float16},
                                                        {"BF16", ElementType::bfloat16}};
  const auto type = types.find(entry.at("dtype"));
  if (type == types.end())
    throw Error("the tensor {} is {}, and only floats are supported", name, entry["dtype"].dump());
  const size_t size = size_of(type->second);
  Tensor tensor{name, entry.at("shape").get<Shape>()};
  const auto [start, end] = entry.at("data_offsets").get<std::pair<size_t, size_t>>();
  if (start > end || end > data.size()) throw Error("it is cut short in the tensor {}", name);
  if ((end - start) % size != 0 || (end - start) / size != element_count(tensor.shape)) {
    throw Error("the tensor {} has {} bytes, which does not match its shape", name, end - start);
  }
  tensor.values.resize(element_count(tensor.shape));
  with_element_type(type->second, [&](auto stored) {
    for (size_t i = 0; i < tensor.values.size(); ++i) {
      std::memcpy(static_cast<void*>(&stored), &data[start + i * sizeof stored], sizeof stored);
      tensor.values[i] = static_cast<float>(stored);
    }
  });
  return tensor;
}

}  // namespace

std::string to_safetensors(std::vector<Tensor> tensors, const Metadata& metadata) {
  Json entries = Json::object();
  if (!metadata.empty()) entries["__metadata__"] = metadata;
  size_t end = 0;
  for (const auto& [name, shape, values] : tensors) {
    const size_t start = std::exchange(end, end + values.size() * sizeof(float));
    entries[name] = {{"dtype", "F32"}, {"shape", shape}, {"data_offsets", {start, end}}};
  }
  std::string header = entries.dump();
  header.resize((header.size() + 7) / 8 * 8, ' ');

  std::string bytes(bytes_of(uint64_t{header.size()}));
  bytes.reserve(bytes.size() + header.size() + end);
  bytes += header;
  for (Tensor& tensor : tensors) {
    const std::vector values = std::move(tensor.values);  // Freed as it is copied.
    bytes.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
  }
  return bytes;
}

std::vector<Tensor> from_safetensors(std::string_view bytes, Metadata* metadata) {
  if (bytes.size() <= sizeof(uint64_t) || bytes[sizeof(uint64_t)] != '{') throw Error("it is not a safetensors file");
  const auto header_bytes = take_front<uint64_t>(bytes);
  if (header_bytes > std::min<uint64_t>(bytes.size(), max_header_bytes)) throw Error("it is cut short in its header");
  try {
    const Json entries = parse_json(bytes.substr(0, header_bytes));
    if (metadata != nullptr) *metadata = entries.value("__metadata__", Metadata());
    std::vector<Tensor> tensors;
    for (const auto& [name, entry] : entries.items()) {
      if (name != "__metadata__") tensors.push_back(read_tensor(name, entry, bytes.substr(header_bytes)));
    }
    return tensors;
  } catch (const Json::exception& error) {
    throw Error("its header is malformed: {}", error.what());
  }
}

}  // namespace raylite
