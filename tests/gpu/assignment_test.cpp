// These need only NVML's word that there are GPUs, so they run the same everywhere.

#include "base/device/gpu_module.hpp"
#include "base/environment.hpp"
#include "tests/support/runtime.hpp"
#include "tests/support/sandbox.hpp"
#include "trainer/group/worker_group.hpp"

namespace {

void pretend(Sandbox& box, int gpus) {
  box.environment.erase("CUDA_VISIBLE_DEVICES");
  box.environment["LD_LIBRARY_PATH"] = installed_file("tests/gpu/simulated");
  box.environment["SIMULATED_GPUS"] = std::to_string(gpus);
}

struct Witness {
  std::string visible() const { return std::getenv("CUDA_VISIBLE_DEVICES"); }
};
RAYLITE_ACTOR(Witness, visible);

}  // namespace

TEST_CASE("each worker sees only its own GPUs, which return when it ends") {
  Sandbox box;
  pretend(box, 4);
  box.environment["CUDA_VISIBLE_DEVICES"] = "3,1,0";
  box.start_head();
  CHECK(box.status()["nodes"][0]["gpus"] == 3);
  const Driver driver(box / "home");

  const auto first = spawn<Witness>({.gpus = 1});
  CHECK(first.call<&Witness::visible>().get() == "GPU-3-simulated");
  CHECK(spawn<Witness>({.gpus = 2}).call<&Witness::visible>().get() == "GPU-1-simulated,GPU-0-simulated");
  CHECK(spawn<Witness>().call<&Witness::visible>().get().empty());
  const auto waiting = spawn<Witness>({.gpus = 1}).call<&Witness::visible>();
  first.kill();
  CHECK(waiting.get() == "GPU-3-simulated");
}

TEST_CASE("devices lists each node's GPUs, or why it has none") {
  Sandbox head;
  Sandbox broken;
  pretend(head, 2);
  pretend(broken, -18);
  head.start_head();
  broken.join(head, {});
  const Json nodes = head.ok({"devices", "--json"}).json();
  CHECK(nodes[0]["gpus"][1]["id"] == "GPU-1-simulated");
  CHECK(nodes[0]["cudnn"].is_string() == has_gpu_module());
  CHECK_THAT(nodes[1]["problem"].get<std::string>(), Says("version mismatch"));
  CHECK_THAT(head.ok({"devices"}).out(),
             Says("4 cores, 2 GPUs") && Says("Simulated GPU, 4 GB") && Says("No usable GPU"));
}

TEST_CASE("--device cuda with no GPU names the cause") {
  Sandbox box;
  Run run = box.run({"submit", "mnist", "--device", "cuda"});
  CHECK(run.status() == 1);
  CHECK_THAT(run.err(), Says("cannot train on a GPU") && Says("CUDA_VISIBLE_DEVICES='' hides all GPUs"));
}

TEST_CASE("GPUs that cannot be used are an error, unless the build has no CUDA, which says so") {
  Sandbox box;
  pretend(box, GENERATE(-18, 1));  // The driver fails; or it lists a GPU that CUDA then does not find.
  Run run = box.run({"submit", "mnist", "--steps", "1"});
  CHECK(run.status() == (has_gpu_module() ? 1 : 0));
  CHECK_THAT(run.err(), has_gpu_module() ? Says("error: ") : Says("built without CUDA"));
  box.ok({"submit", "mnist", "--steps", "1", "--device", "cpu"});
}
