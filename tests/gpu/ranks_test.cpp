// Two nodes on one machine offer the same GPU. NCCL accepts that when they seem to be on different hosts.

#include <csignal>

#include "models/replica.hpp"
#include "tests/collectives/suite.hpp"
#include "tests/gpu/gpu.hpp"
#include "tests/support/jobs.hpp"
#include "tests/support/runtime.hpp"
#include "tests/support/sandbox.hpp"
#include "trainer/group/worker_group.hpp"

namespace {

struct TwoNodes {
  void start(const std::map<std::string, std::string>& more = {}) {
    for (Sandbox* box : {&head, &other}) {
      box->environment.erase("CUDA_VISIBLE_DEVICES");
      box->environment.insert({{"NCCL_HOSTID", box->path()}, {"NCCL_NET", "Socket"}});
      box->environment.insert(more.begin(), more.end());
    }
    head.start_head({"--gpus", "1", "--cpus", "4"});
    other.join(head, {"--gpus", "1", "--cpus", "4"});
  }

  Words job(const Words& more) const {
    return Words{"submit", write_small_job(head), "--json", "--device", "cuda", "--workers", "2",
                 "--set",  "train.tf32=false"} +
           more;
  }

  void check_against_cpu(const Run& run) {
    CHECK(run.event("start")["device"] == "cuda");
    CHECK(run.event("done")["identical_replicas"] == 2);
    const Run on_cpu = head.ok({"submit", "small.toml", "--json", "--workers", "2"});
    CHECK(weights_difference(run.event("done")["weights"].get<std::string>(),
                             on_cpu.event("done")["weights"].get<std::string>()) < 0.02);
  }

  Sandbox head;
  Sandbox other;
};

/// Rank 1 takes one step, and dies in the next with the first of two buckets in flight.
bool weights_survive_a_lost_peer(Rank& rank) {
  Replica replica({{2000}, {Dense{2000}, Dense{3}}}, {.batch = 1}, rank.device());
  const std::vector<uint8_t> pixels(2000, 9);
  const std::vector<int32_t> labels{1};
  const std::vector<uint32_t> first{0};
  Samples samples({2000}, pixels, labels, rank.device());
  std::vector<float> before;
  try {
    for (int step = 0;; ++step) {
      before = replica.weights().to_vector<float>();
      std::vector<collectives::Group::Pending<void>> reducing;
      replica.compute_gradients(samples, {first}, [&](Elements bucket) {
        reducing.push_back(rank.collectives().start([&] { rank.collectives().allreduce(bucket, Reduce::average); }));
        if (step == 1 && rank.index() == 1) raise(SIGKILL);
      });
      for (auto& bucket : reducing) bucket.get();
      replica.apply(0.01F);
      replica.update_state();
    }
  } catch (const CollectiveError&) {
    return replica.weights().to_vector<float>() == before;
  }
}

}  // namespace

TEST_CASE_METHOD(TwoNodes, "two NCCL ranks train as two CPU ranks do", "[gpu]") {
  NEEDS_GPU();
  start();
  const Run run = head.ok(job(
      {"--set", "train.collective=nccl", "--set", GENERATE("train.compression=none", "train.compression=float16")}));
  CHECK(run.event("start")["collective"] == "nccl");
  CHECK_THAT(run.err(), Says("rank 1 runs on node") && Says(gpu_device().name()));
  check_against_cpu(run);
}

TEST_CASE_METHOD(TwoNodes, "two ranks that share a GPU fall back to the ring, and say why", "[gpu]") {
  NEEDS_GPU();
  start();
  const Run run = head.ok(job({}));
  CHECK(run.event("start")["collective"] == "ring");
  CHECK_THAT(run.event("done")["note"].get<std::string>(), Says("share one GPU"));
  check_against_cpu(run);

  Run endless = head.launch(job({"--steps", "100000000"}));
  endless.event("step");
  CHECK_THAT(head.ok({"status"}).out(), Says("fall back to ring: ranks 0 and 1 share one GPU"));
}

TEST_CASE_METHOD(TwoNodes, "a killed NCCL rank frees the other, which applies no aborted reduction", "[gpu]") {
  NEEDS_GPU();
  start();
  const Driver driver(head / "home");
  WorkerGroup group({.workers = 2, .gpus = 1, .collective = CollectiveKind::nccl});
  const auto survive = [](Rank& rank, const std::string& verdict) {
    write_file(verdict, weights_survive_a_lost_peer(rank) ? "whole" : "changed");
  };

  CHECK_THROWS_WITH(group.run(survive, (head / "verdict").string()), Says("rank 1 was lost"));
  REQUIRE(eventually([&] { return fs::exists(head / "verdict"); }));
  CHECK(read_file(head / "verdict") == "whole");
}

TEST_CASE_METHOD(TwoNodes, "an NCCL group forms again after a rank's error", "[gpu]") {
  NEEDS_GPU();
  start();
  const Driver driver(head / "home");
  WorkerGroup group({.workers = 2, .gpus = 1, .collective = CollectiveKind::nccl});
  const auto sum = [](Rank& rank, bool fails) {
    if (fails && rank.index() == 1) throw Error("bad luck");
    const Allocation memory = rank.device().allocate(sizeof(int32_t), Device::Use::collective);
    const Elements number(memory.get(), 1, ElementType::int32, rank.device());
    rank.device().upload(number.data, std::array{rank.index() + 1}.data(), number.bytes());
    rank.collectives().allreduce(number);
    return number.to_vector<int32_t>()[0];
  };
  CHECK_THROWS_WITH(group.run(sum, true), "rank 1: bad luck");
  CHECK(group.run(sum, false) == std::vector{3, 3});
}

TEST_CASE_METHOD(TwoNodes, "the collectives' suite passes on GPU memory, over NCCL and over the ring", "[gpu]") {
  NEEDS_GPU();
  start();
  const Driver driver(head / "home");
  WorkerGroup group({.workers = 2, .gpus = 1, .collective = GENERATE(CollectiveKind::nccl, CollectiveKind::ring)});
  const auto prints = group.run([](Rank& rank) { return exercise(rank.collectives(), rank.device(), 1); });
  CHECK(prints[0] == prints[1]);
}

TEST_CASE_METHOD(TwoNodes, "both ranks skip an overflowed float16 step together", "[gpu]") {
  NEEDS_GPU();
  start();
  // Pixels up to 255 make the first steps' scaled gradients overflow.
  const Run run = head.ok(job({"--set", "train.precision=float16", "--set", "data.preprocess=none", "--set",
                               "train.collective=nccl", "--epochs", "6"}));
  CHECK(run.events("step").back()["skipped_steps"] > 0);
  CHECK(run.events("step").back()["skipped_steps"] < 25);
  CHECK(run.event("done")["identical_replicas"] == 2);
}

TEST_CASE_METHOD(TwoNodes, "when NCCL fails to start, training goes on without it") {
  NEEDS_GPU();
  SKIP_UNLESS(gpu_is_simulated(), "it needs two GPUs and a failing NCCL");
  other.environment["SIMULATED_GPUS"] = "2";
  start({{"SIMULATED_NCCL_FAILS", "1"}});
  other.ok({"stop"});
  other.environment["CUDA_VISIBLE_DEVICES"] = "1";
  other.join(head, {});
  const Run run = head.ok(job({}));
  CHECK_THAT(run.event("done")["note"].get<std::string>(), Says("fall back to ring: NCCL did not start: on rank 0"));
  CHECK_THAT(head.run(job({"--set", "train.collective=nccl"})).err(), Says("error: ") && Says("NCCL did not start"));
}
