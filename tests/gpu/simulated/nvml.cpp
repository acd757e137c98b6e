#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

int gpu_count() {
  const char* value = std::getenv("SIMULATED_GPUS");
  return value == nullptr ? 0 : std::atoi(value);
}

}  // namespace

extern "C" {

int nvmlInit_v2() { return gpu_count() < 0 ? -gpu_count() : 0; }
int nvmlShutdown() { return 0; }
const char* nvmlErrorString(int) { return "Driver/library version mismatch"; }

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = gpu_count();
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, uintptr_t* device) {
  *device = index;
  return 0;
}

int nvmlDeviceGetHandleByUUID(const char* uuid, uintptr_t* device) {
  *device = std::atoi(uuid + 4);
  return 0;
}

int nvmlDeviceGetUtilizationRates(uintptr_t device, unsigned* percent_busy) {
  percent_busy[0] = 25 * device;
  return 0;
}

int nvmlDeviceGetUUID(uintptr_t device, char* text, unsigned size) {
  return std::snprintf(text, size, "GPU-%u-simulated", static_cast<unsigned>(device)) < 0 ? 1 : 0;
}

int nvmlDeviceGetName(uintptr_t, char* text, unsigned size) {
  return std::snprintf(text, size, "Simulated GPU") < 0 ? 1 : 0;
}

int nvmlDeviceGetMemoryInfo(uintptr_t, unsigned long long* total_free_used) {
  total_free_used[0] = 4'000'000'000;
  return 0;
}
}
