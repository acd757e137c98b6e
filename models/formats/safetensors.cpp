#include "models/formats/safetensors.hpp"

#include "base/bytes.hpp"
#include "base/device/element_type.hpp"
#include "models/formats/json.hpp"

namespace raylite {
namespace {

constexpr uint64_t max_header_bytes = 100'000'000;

Tensor read_tensor(const std::string& name, const Json& entry, std::string_view data,
                   const std::shared_ptr<const void>& owner) {
  static const std::map<std::string, ElementType> types{{"F32", ElementType::float32},
                                                        {"F64", ElementType::float64},
                                                        {"F16", ElementType::float16},
                                                        {"BF16", ElementType::bfloat16}};
  const auto type = types.find(entry.at("dtype"));
  if (type == types.end())
    throw Error("the tensor {} is {}, and only floats are supported", name, entry["dtype"].dump());
  const size_t size = size_of(type->second);
  Tensor tensor{name, entry.at("shape").get<Shape>()};
  if (data.size() % size != 0 || data.size() / size != element_count(tensor.shape)) {
    throw Error("the tensor {} has {} bytes, which does not match its shape", name, data.size());
  }
  const size_t count = data.size() / size;
  if (owner && type->second == ElementType::float32 && reinterpret_cast<uintptr_t>(data.data()) % sizeof(float) == 0) {
    tensor.values = {{reinterpret_cast<const float*>(data.data()), count}, owner};
    return tensor;
  }
  std::vector<float> values(count);
  with_element_type(type->second, [&](auto stored) {
    for (size_t i = 0; i < count; ++i) {
      std::memcpy(static_cast<void*>(&stored), &data[i * sizeof stored], sizeof stored);
      values[i] = static_cast<float>(stored);
    }
  });
  tensor.values = std::move(values);
  return tensor;
}

}  // namespace

std::string safetensors_header(const std::vector<Tensor>& tensors, const Metadata& metadata) {
  Json entries = Json::object();
  if (!metadata.empty()) entries["__metadata__"] = metadata;
  size_t end = 0;
  for (const auto& [name, shape, values] : tensors) {
    const size_t start = std::exchange(end, end + values.size() * sizeof(float));
    entries[name] = {{"dtype", "F32"}, {"shape", shape}, {"data_offsets", {start, end}}};
  }
  std::string header = entries.dump();
  header.resize((header.size() + 7) / 8 * 8, ' ');
  return std::string(bytes_of(uint64_t{header.size()})) + header;
}

std::string_view bytes_in(const Tensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.values.data()), tensor.values.size() * sizeof(float)};
}

std::string to_safetensors(std::vector<Tensor> tensors, const Metadata& metadata) {
  std::string bytes = safetensors_header(tensors, metadata);
  size_t size = bytes.size();
  for (const Tensor& tensor : tensors) size += bytes_in(tensor).size();
  bytes.reserve(size);
  for (Tensor& tensor : tensors) bytes += bytes_in(std::exchange(tensor, {}));  // Freed as it is copied.
  return bytes;
}

std::vector<Tensor> from_safetensors(std::string_view bytes, Metadata* metadata,
                                     const std::shared_ptr<const void>& owner) {
  if (bytes.size() <= sizeof(uint64_t) || bytes[sizeof(uint64_t)] != '{') throw Error("it is not a safetensors file");
  const auto header_bytes = take_front<uint64_t>(bytes);
  if (header_bytes > std::min<uint64_t>(bytes.size(), max_header_bytes)) throw Error("it is cut short in its header");
  try {
    const Json entries = parse_json(bytes.substr(0, header_bytes));
    if (metadata != nullptr) *metadata = entries.value("__metadata__", Metadata());
    std::vector<Tensor> tensors;
    for (const auto& [name, entry] : entries.items()) {
      if (name == "__metadata__") continue;
      const auto [start, end] = entry.at("data_offsets").get<std::pair<size_t, size_t>>();
      if (start > end || end > bytes.size() - header_bytes) throw Error("it is cut short in the tensor {}", name);
      tensors.push_back(read_tensor(name, entry, bytes.substr(header_bytes + start, end - start), owner));
    }
    return tensors;
  } catch (const Json::exception& error) {
    throw Error("its header is malformed: {}", error.what());
  }
}

}  // namespace raylite
