#include "models/formats/safetensors.hpp"

#include "base/bytes.hpp"
#include "models/formats/json.hpp"

namespace raylite {
namespace {

constexpr uint64_t max_header_bytes = 100'000'000;

Tensor read_tensor(const std::string& name, const Json& entry, std::string_view data) {
  if (const auto type = entry.at("dtype").get<std::string>(); type != "F32") {
    throw Error("the tensor {} is {}, and only F32 is supported", name, type);
  }
  Tensor tensor{name, entry.at("shape").get<Shape>()};
  const auto [start, end] = entry.at("data_offsets").get<std::pair<size_t, size_t>>();
  if (start > end || end > data.size()) throw Error("it is cut short in the tensor {}", name);
  if ((end - start) % sizeof(float) != 0 || (end - start) / sizeof(float) != element_count(tensor.shape)) {
    throw Error("the tensor {} has {} bytes, which does not match its shape", name, end - start);
  }
  tensor.values.resize(element_count(tensor.shape));
  data.copy(reinterpret_cast<char*>(tensor.values.data()), end - start, start);
  return tensor;
}

}  // namespace

std::string to_safetensors(const std::vector<Tensor>& tensors, const Metadata& metadata) {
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
  for (const Tensor& tensor : tensors) {
    bytes.append(reinterpret_cast<const char*>(tensor.values.data()), tensor.values.size() * sizeof(float));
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
