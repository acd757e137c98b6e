#include "base/device/device.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/device/buffer.hpp"

namespace raylite {
namespace {

class Host final : public Device {
 public:
  std::string name() const override { return "cpu"; }
  bool is_host() const override { return true; }
  std::string identity() const override { return {}; }
  size_t free_bytes() const override { return sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE); }

  Allocation allocate(size_t bytes, Use use) override {
    const auto buffer = std::make_shared<Buffer>(use == Use::collective ? Buffer::shareable(bytes) : Buffer(bytes));
    return {buffer, buffer->data()};
  }

  void upload(void* to, const void* from, size_t bytes) override {
    std::copy_n(static_cast<const std::byte*>(from), bytes, static_cast<std::byte*>(to));
  }
  void download(void* to, const void* from, size_t bytes) override { upload(to, from, bytes); }

  const std::byte* prefetch(size_t bytes, const std::function<void(std::byte*)>& fill) override {
    prefetched_.resize(bytes);
    fill(prefetched_.data());
    return prefetched_.data();
  }

 private:
  std::vector<std::byte> prefetched_;
};

}  // namespace

Device& host_device() {
  static Host host;
  return host;
}

}  // namespace raylite
