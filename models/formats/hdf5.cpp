#include "models/formats/hdf5.hpp"

#include <hdf5.h>

#include <algorithm>
#include <cstring>

#include "base/error.hpp"

namespace raylite {
namespace {

constexpr hssize_t max_elements = 2'000'000'000;
constexpr size_t max_text_bytes = 64 << 20;

template <class Result>
Result checked(Result result, std::string_view what = "its HDF5") {
  if (result < 0) throw Error("{} is damaged or cut short", what);
  return result;
}

class Handle {
 public:
  explicit Handle(hid_t id) : id_(checked(id)) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { H5Idec_ref(id_); }
  operator hid_t() const { return id_; }  // NOLINT(google-explicit-constructor)

 private:
  hid_t id_;
};

/// With no bytes, a new one.
hid_t open_in_memory(std::string_view bytes) {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_fapl_core(access, 1 << 20, false);
  const char* name = "/dev/null/in memory";  // The library refuses a name that exists.
  if (bytes.empty()) return checked(H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, access));
  H5Pset_file_image(access, const_cast<char*>(bytes.data()), bytes.size());
  return checked(H5Fopen(name, H5F_ACC_RDONLY, access));
}

}  // namespace

std::string Hdf5::write(const std::vector<Tensor>& tensors) {
  const Handle file(open_in_memory({}));
  const Handle with_groups(H5Pcreate(H5P_LINK_CREATE));
  H5Pset_create_intermediate_group(with_groups, 1);
  for (const auto& [path, shape, values] : tensors) {
    const std::vector<hsize_t> lengths(shape.begin(), shape.end());
    const Handle space(H5Screate_simple(static_cast<int>(lengths.size()), lengths.data(), nullptr));
    const Handle data(H5Dcreate2(file, path.c_str(), H5T_IEEE_F32LE, space, with_groups, H5P_DEFAULT, H5P_DEFAULT));
    checked(H5Dwrite(data, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));
  }
  H5Fflush(file, H5F_SCOPE_GLOBAL);
  std::string bytes(checked(H5Fget_file_image(file, nullptr, 0)), 0);
  checked(H5Fget_file_image(file, bytes.data(), bytes.size()));
  return bytes;
}

Hdf5::Hdf5(std::string_view bytes) : file_(open_in_memory(bytes)) {
  // Links to other files are not followed.
  const auto note = [](hid_t root, const char* path, const H5L_info_t* link, void* datasets) -> herr_t {
    const hid_t object = link->type == H5L_TYPE_HARD ? H5Oopen(root, path, H5P_DEFAULT) : -1;
    if (object >= 0 && H5Iget_type(Handle(object)) == H5I_DATASET)
      static_cast<std::vector<std::string>*>(datasets)->push_back(std::string("/") + path);
    return 0;
  };
  H5Lvisit(file_, H5_INDEX_NAME, H5_ITER_INC, note, &datasets_);
}

Hdf5::~Hdf5() { H5Fclose(file_); }

Tensor Hdf5::read(const std::string& path) const {
  if (std::ranges::count(datasets_, path) == 0) throw Error("it has no array {}", path);
  const Handle data(H5Dopen2(file_, path.c_str(), H5P_DEFAULT));
  const Handle space(H5Dget_space(data));
  if (H5Pget_external_count(Handle(H5Dget_create_plist(data))) != 0)
    throw Error("its array {} is kept in another file", path);
  const hssize_t count = H5Sget_simple_extent_npoints(space);
  if (count > max_elements) throw Error("its array {} is over the limit of 2 billion numbers", path);
  std::vector<hsize_t> lengths(checked(H5Sget_simple_extent_ndims(space)));
  H5Sget_simple_extent_dims(space, lengths.data(), nullptr);
  std::vector<float> values(checked(count));
  checked(H5Dread(data, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()), "its array " + path);
  return {path, {lengths.begin(), lengths.end()}, std::move(values)};
}

std::vector<std::string> Hdf5::texts(const std::string& path, const std::string& attribute) const {
  if (H5Aexists_by_name(file_, path.c_str(), attribute.c_str(), H5P_DEFAULT) <= 0) return {};
  const Handle value(H5Aopen_by_name(file_, path.c_str(), attribute.c_str(), H5P_DEFAULT, H5P_DEFAULT));
  const Handle type(H5Aget_type(value));
  if (H5Tget_class(type) != H5T_STRING) return {};  // As an empty list is stored.
  const auto count = static_cast<size_t>(checked(H5Sget_simple_extent_npoints(Handle(H5Aget_space(value)))));
  const size_t size = H5Tget_size(type);
  if (count > max_text_bytes / std::max<size_t>(size, 1))
    throw Error("its attribute {} is over the limit of 64 MiB", attribute);
  std::vector<char> bytes(count * size);
  checked(H5Aread(value, type, bytes.data()));
  std::vector<std::string> texts;
  for (const char* next = bytes.data(); texts.size() < count; next += size) {
    if (H5Tis_variable_str(type) <= 0) {
      texts.emplace_back(next, strnlen(next, size));
      continue;
    }
    char* text = nullptr;
    std::memcpy(static_cast<void*>(&text), next, sizeof text);
    texts.emplace_back(text == nullptr ? "" : text);
    H5free_memory(text);
  }
  return texts;
}

}  // namespace raylite
