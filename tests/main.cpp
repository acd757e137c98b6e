#define CATCH_CONFIG_RUNNER
#include "actors/runtime.hpp"
#include "base/environment.hpp"
#include "base/log.hpp"
#include "tests/support/test.hpp"

namespace {

#if CATCH_VERSION_MAJOR >= 3
using Listener = Catch::EventListenerBase;
#else
using Listener = Catch::TestEventListenerBase;
#endif

/// One line of the Test Anything Protocol for each test case, so that Meson counts cases and shows skips.
class TapListener : public Listener {
 public:
  using Listener::Listener;

  void testCaseStarting(const Catch::TestCaseInfo& info) override {
    name_ = environment_variable("SIMULATED_GPUS") ? "on a simulated GPU, " + info.name : info.name;
    skip_reason.clear();
  }

  void testCaseEnded(const Catch::TestCaseStats& stats) override {
    const bool passed =
        stats.totals.assertions.allOk() && (stats.totals.assertions.total() > 0 || !skip_reason.empty());
    print_line(fmt::format("{} {} {}{}", passed ? "ok" : "not ok", ++count_, name_,
                           skip_reason.empty() ? "" : " # SKIP " + skip_reason));
  }

  void testRunEnded(const Catch::TestRunStats&) override { print_line(fmt::format("1..{}", std::max(count_, 1))); }

 private:
  std::string name_;
  int count_ = 0;
};
CATCH_REGISTER_LISTENER(TapListener)

}  // namespace

int main(int argc, char** argv) {
  // The tests' actors run in this program too.
  if (environment_variable(scheduler::Assignment::marker_variable)) const Runtime worker(argc, argv);

  for (const char* name : {"RAYLITE_ADDRESS", "RAYLITE_TOKEN", "RAYLITE_MIRROR"}) unsetenv(name);
  const TemporaryFolder folder;
  const Variable home("RAYLITE_HOME", folder / "home");
  const Variable data("RAYLITE_DATA", folder / "data");
  const Variable offline("RAYLITE_OFFLINE", "1");
  const Variable no_proxy("no_proxy", "*");
  return Catch::Session().run(argc, argv);
}
