#include <unistd.h>

#include "scheduler/agent/cores.hpp"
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
