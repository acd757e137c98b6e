#include <unistd.h>

#include "base/text.hpp"
#include "scheduler/agent/cores.hpp"
#include "scheduler/agent/gpus.hpp"
#include "scheduler/agent/job_logs.hpp"
#include "scheduler/agent/outputs.hpp"
#include "tests/support/test.hpp"

using namespace raylite::scheduler;

TEST_CASE("the tightest cgroup quota counts, in both versions") {
  const TemporaryFolder root;
  root.write("cpu.max", "max 100000\n");
  CHECK_FALSE(cgroup_quota(root.path(), "0::/\n"));
  root.write("pod/cpu.max", "250000 100000\n");
  root.write("pod/box/cpu.max", "800000 100000\n");
  CHECK(cgroup_quota(root.path(), "0::/pod/box\n") == 2.5);
  root.write("cpu,cpuacct/cpu.cfs_quota_us", "300000\n");
  root.write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  CHECK(cgroup_quota(root.path(), "5:memory:/docker/x\n4:cpu,cpuacct:/docker/x\n") == 3.0);
}

TEST_CASE("a log keeps its latest lines, and says what it dropped") {
  const TemporaryFolder folder;
  JobLogs logs(folder.path(), 100);
  for (int line = 0; line < 1000; ++line) logs.append("job", fmt::format("2line {}\n", line));
  std::string text;
  for (LogLines read; !(read = logs.read("job", read.next_offset)).lines.empty();) text += read.lines;
  CHECK_THAT(text, Says("were dropped") && Says("2line 998\n2line 999\n"));
  CHECK(text.size() < 300);
}

TEST_CASE("logs outlive their agent, up to a number of jobs") {
  const TemporaryFolder folder;
  for (const char* job : {"a", "b"}) JobLogs(folder.path(), 100, 2).append(job, "2hello\n");
  fs::last_write_time(folder / "a.log", fs::file_time_type::clock::now() - 1h);
  JobLogs logs(folder.path(), 100, 2);
  logs.append("c", "2hello\n");
  CHECK(logs.read("b", 0).lines == "2hello\n");
  CHECK_FALSE(fs::exists(folder / "a.log"));
}

TEST_CASE("output comes as whole, prefixed lines") {
  Outputs outputs;
  std::string text;
  Descriptor writer = outputs.open("> ", [&](const std::string& lines) { text += lines; });
  for (const std::string_view part : {"one\ntw", "o\nunfinished"}) {
    REQUIRE(write(writer.get(), part.data(), part.size()) > 0);
    outputs.read_ready();
  }
  CHECK(text == "> one\n> two\n");
  writer = {};
  outputs.read_ready();
  CHECK(text == "> one\n> two\n> unfinished\n");
}

TEST_CASE("CUDA_VISIBLE_DEVICES and --gpus pick a node's GPUs") {
  const GpuInventory machine{{{"GPU-aa1"}, {"GPU-aa2"}, {"GPU-bb3"}}};
  const auto ids = [](const GpuInventory& chosen) {
    std::vector<std::string> names;
    for (const Gpu& gpu : chosen.gpus) names.push_back(gpu.id);
    return join(names, " ");
  };
  const auto [visible, expected] = GENERATE(table<const char*, std::string>({
      {nullptr, "GPU-aa1 GPU-aa2 GPU-bb3"},
      {"2,0", "GPU-bb3 GPU-aa1"},
      {"1, 2", "GPU-aa2 GPU-bb3"},
      {"0,7,1", "GPU-aa1"},
      {"0,0", "GPU-aa1"},
      {"GPU-b,GPU-aa2", "GPU-bb3 GPU-aa2"},
      {"GPU-aa", ""},
      {"MIG-x,MIG-y", "MIG-x MIG-y"},
      {"", ""},
      {"-1", ""},
  }));
  CHECK(ids(choose_gpus(machine, visible, {})) == expected);
  CHECK(ids(choose_gpus(machine, "2,1,0", 2)) == "GPU-bb3 GPU-aa2");
  CHECK(ids(choose_gpus({}, nullptr, 2)) == "0 1");
  CHECK_THROWS_WITH(choose_gpus(machine, "0", 2), Says("more than the 1 GPU"));
  CHECK_FALSE(choose_gpus({.is_faulty = true}, "", {}).is_faulty);
}
