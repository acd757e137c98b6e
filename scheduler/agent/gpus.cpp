#include "scheduler/agent/gpus.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <memory>
#include <sstream>

#include "base/error.hpp"
#include "base/text.hpp"

namespace raylite::scheduler {
namespace {

constexpr const char* nvml_file = "libnvidia-ml.so.1";
constexpr int driver_not_loaded = 9;

/// NVML comes with the driver, and its header does not, so its few functions are called by name.
class Nvml {
 public:
  explicit Nvml(void* library) : library_(library, dlclose) {}

  template <class... Arguments>
  int attempt(const char* function, Arguments... arguments) const {
    return symbol<int (*)(Arguments...)>(function)(arguments...);
  }

  void check(int result) const {
    if (result != 0)
      throw Error("the NVIDIA driver does not work: {}", symbol<const char* (*)(int)>("nvmlErrorString")(result));
  }

  std::string text(const char* function, void* device) const {
    std::array<char, 128> text{};
    check(attempt(function, device, text.data(), unsigned{text.size()}));
    return text.data();
  }

  std::vector<Gpu> gpus() const {
    unsigned count = 0;
    check(attempt("nvmlDeviceGetCount_v2", &count));
    std::vector<Gpu> gpus;
    for (unsigned index = 0; index < count; ++index) {
      void* device = nullptr;
      std::array<unsigned long long, 3> total_free_used{};
      if (attempt("nvmlDeviceGetHandleByIndex_v2", index, &device) != 0) continue;  // A cgroup keeps it from us.
      attempt("nvmlDeviceGetMemoryInfo", device, &total_free_used);                 // Not all kinds can say.
      gpus.push_back({text("nvmlDeviceGetUUID", device), text("nvmlDeviceGetName", device), total_free_used[0]});
    }
    return gpus;
  }

  Load load_of(const Gpu& gpu) const {
    void* device = nullptr;
    std::array<unsigned, 2> percent_busy{};  // Its cores, and its memory's bus.
    std::array<unsigned long long, 3> total_free_used{};
    if (attempt("nvmlDeviceGetHandleByUUID", gpu.id.c_str(), &device) != 0) return {};
    attempt("nvmlDeviceGetUtilizationRates", device, &percent_busy);
    attempt("nvmlDeviceGetMemoryInfo", device, &total_free_used);
    return {percent_busy[0] / 100.0, total_free_used[2], total_free_used[0]};
  }

 private:
  template <class Function>
  Function symbol(const char* name) const {
    void* address = dlsym(library_.get(), name);
    if (address == nullptr) throw Error("the NVIDIA driver is too old: it lacks {}", name);
    return reinterpret_cast<Function>(address);
  }

  std::unique_ptr<void, int (*)(void*)> library_;
};

std::optional<Gpu> find_entry(const std::vector<Gpu>& gpus, const std::string& entry) {
  if (entry.starts_with("MIG-")) return Gpu{entry, "MIG instance"};
  if (const auto index = parse_int(entry))
    return *index >= 0 && *index < std::ssize(gpus) ? std::optional(gpus[*index]) : std::nullopt;
  const auto matches = [&](const Gpu& gpu) { return entry.starts_with("GPU-") && gpu.id.starts_with(entry); };
  return std::ranges::count_if(gpus, matches) == 1 ? std::optional(*std::ranges::find_if(gpus, matches)) : std::nullopt;
}

std::vector<std::string> entries_of(const char* list) {
  std::vector<std::string> entries;
  std::istringstream text(list == nullptr ? "" : list);
  for (std::string entry; std::getline(text, entry, ',');) entries.emplace_back(trim(entry));
  return entries;
}

/// As in CUDA, the list ends at its first entry that names no GPU.
std::vector<Gpu> visible_gpus(const std::vector<Gpu>& gpus, const char* list) {
  std::vector<Gpu> visible;
  for (const std::string& entry : entries_of(list)) {
    const auto gpu = find_entry(gpus, entry);
    if (!gpu || std::ranges::count(visible, gpu->id, &Gpu::id) > 0) break;
    visible.push_back(*gpu);
  }
  return visible;
}

}  // namespace

GpuInventory list_gpus() {
  void* library = dlopen(nvml_file, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    if (!fs::exists("/dev/nvidiactl")) return {.why_none = "no NVIDIA driver is installed"};
    return {.why_none = fmt::format("the NVIDIA driver is loaded, but {} is missing", nvml_file), .is_faulty = true};
  }
  try {
    const Nvml nvml(library);
    const int started = nvml.attempt("nvmlInit_v2");
    if (started == driver_not_loaded) return {.why_none = "the NVIDIA driver is not loaded"};
    nvml.check(started);
    auto gpus = nvml.gpus();
    nvml.attempt("nvmlShutdown");
    return gpus.empty() ? GpuInventory{.why_none = "the NVIDIA driver finds no GPU"} : GpuInventory{std::move(gpus)};
  } catch (const Error& error) {
    return {.why_none = error.what(), .is_faulty = true};
  }
}

std::function<std::vector<Load>()> gpu_meter(const std::vector<Gpu>& gpus) {
  void* library = gpus.empty() ? nullptr : dlopen(nvml_file, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  const auto nvml = library == nullptr ? nullptr : std::make_shared<const Nvml>(library);
  return [gpus, nvml, works = nvml && nvml->attempt("nvmlInit_v2") == 0] {
    std::vector<Load> loads;
    for (const Gpu& gpu : gpus) loads.push_back(works ? nvml->load_of(gpu) : Load());
    return loads;
  };
}

GpuInventory choose_gpus(GpuInventory machine, const char* visible, std::optional<int> count) {
  const std::vector<std::string> entries = entries_of(visible);
  const GpuInventory hidden{
      .why_none = fmt::format("CUDA_VISIBLE_DEVICES='{}' hides all GPUs", visible == nullptr ? "" : visible)};
  if (count == 0) return {.why_none = "it was started with --gpus 0"};

  if (machine.gpus.empty() && count) {  // Some drivers have no NVML, so the user's word is taken.
    machine = {};
    for (int index = 0; index < *count && (visible == nullptr || index < std::ssize(entries)); ++index) {
      machine.gpus.push_back({visible == nullptr ? std::to_string(index) : entries[index], "unlisted GPU"});
    }
  } else if (visible != nullptr && (!machine.gpus.empty() || entries.empty() || entries[0] == "-1")) {
    machine = {visible_gpus(machine.gpus, visible)};
    if (machine.gpus.empty()) machine = hidden;
  }
  if (count > std::ssize(machine.gpus))
    throw UsageError("--gpus {} is more than the {} visible here", *count, counted(machine.gpus.size(), "GPU"));
  if (count) machine.gpus.resize(*count);
  return machine;
}

}  // namespace raylite::scheduler
