#include <csignal>

#include "base/text.hpp"
#include "tests/support/browser.hpp"
#include "tests/support/jobs.hpp"

namespace {

struct Dashboard {
  explicit Dashboard(Sandbox& box) : run(box.launch({"dashboard", "--port", "0", "--json"})) {
    REQUIRE(eventually([&] { return run.out().ends_with('\n'); }));
    link = run.json()["url"];
  }
  ~Dashboard() { run.signal(SIGINT); }

  std::string root() const { return link.substr(0, link.find('?')); }
  Reply get(const std::string& path) const { return fetch(root() + path + link.substr(link.find('?'))); }

  Run run;
  std::string link;
};

double value_of(const std::string& metrics, const std::string& series) {
  const size_t line = metrics.find("\n" + series + " ");
  INFO(series << " in " << metrics);
  REQUIRE(line != std::string::npos);
  return std::stod(metrics.substr(line + series.size() + 2));
}

}  // namespace

TEST_CASE("the dashboard tells nothing without its key, and keeps its port to itself") {
  Sandbox box;
  CHECK_THAT(box.run({"dashboard"}).err(), Says("no cluster is running"));
  box.start_head();
  Dashboard dashboard(box);
  CHECK(dashboard.link.starts_with("http://127.0.0.1:"));
  for (const std::string path : {"", "state", "metrics"}) {
    CHECK(dashboard.get(path).status == 200);
    CHECK(fetch(dashboard.root() + path).status == 401);
    CHECK(fetch(dashboard.root() + path + "?key=" + std::string(32, '0')).status == 401);
  }
  CHECK_THAT(dashboard.link, !Says(read_file(box / "home/token").substr(0, 16)));
  const std::string port = std::to_string(std::stoi(dashboard.link.substr(dashboard.link.rfind(':') + 1)));
  CHECK_THAT(box.run({"dashboard", "--port", port}).err(), Says("cannot listen on 127.0.0.1:" + port));
  dashboard.run.signal(SIGINT);
  CHECK(dashboard.run.status() == 130);
}

TEST_CASE("the metrics are the job's latest, and a long job's curves keep their ends") {
  Sandbox box;
  box.start_head();
  const Dashboard dashboard(box);
  const Run run = box.ok({"submit", write_small_job(box), "--steps", "2001", "--set", "train.log_every=1", "--json"});
  const std::string job = run.event("start")["job"];
  const std::string metrics = dashboard.get("metrics").body;
  for (const std::string field : {"step", "loss", "accuracy", "learning_rate"})
    CHECK(value_of(metrics, fmt::format("raylite_train_{}{{job_id=\"{}\"}}", field, job)) ==
          run.events("step").back()[field]);
  CHECK(value_of(metrics, fmt::format(R"(raylite_eval_loss{{job_id="{}",split="test"}})", job)) ==
        run.events("eval").back()["loss"]);
  CHECK(value_of(metrics, R"(raylite_jobs{state="succeeded"})") == 1);

  const Json state = Json::parse(dashboard.get("state").body);
  const std::vector<double> steps = state["job"]["train"]["step"];
  CHECK((steps.size() > 300 && steps.size() <= 600 && std::ranges::is_sorted(steps)));
  CHECK(std::pair(steps.front(), steps.back()) == std::pair(1.0, 2001.0));
  CHECK(state["nodes"][0]["load"]["used_bytes"] < state["nodes"][0]["load"]["total_bytes"]);

  SKIP_UNLESS(box.has_program("promtool"), "promtool is not installed, so the format was not checked");
  Run check = box.launch_program({"promtool", "check", "metrics"}, metrics);
  const int status = check.status();
  INFO(check.err());
  CHECK(status == 0);
}

TEST_CASE("the page follows a job through a killed worker, and shows users' text as text") {
  Sandbox box;
  SKIP_UNLESS(box.has_program("chromedriver"), "chromium-driver is not installed");
  box.start_head();
  const Dashboard dashboard(box);
  Browser browser(box);
  browser.set_size(1280, 900);
  browser.open(dashboard.root());
  browser.save_screenshot("key");
  browser.evaluate(
      fmt::format("$('input').value = '{}', $('button').click()", dashboard.link.substr(dashboard.link.find('=') + 1)));
  CHECK(browser.comes_true("$('#nodes .alive') && $('#jobs').innerText.includes('No jobs yet')"));
  browser.save_screenshot("empty");

  const std::string markup = "<img src=x id=planted><script>document.title='planted'</script>";
  box.ok({"run", "--", "echo", markup + "\xFF"});
  CHECK(browser.comes_true("$('#log').textContent.includes(" + Json(markup).dump() + ")"));
  CHECK(browser.evaluate("!$('#planted') && document.title") == "raylite");

  box.environment["RAYLITE_OFFLINE"] = "1";
  Run run = box.launch({"submit", "mnist", "--workers", "2", "--epochs", "10000", "--json", "--set",
                        "train.eval_every=50", "--set", "train.checkpoint_every=50", "--set", "train.log_every=2"});
  CHECK(browser.comes_true("$('svg .checkpoint') && document.querySelectorAll('#ranks .bar').length === 2"));
  kill(box.status()["actors"][1]["pid"], SIGKILL);
  const int resized_at = run.event("resize")["step"];
  run.await("step", [&](const Json& step) { return step["step"] > resized_at + 50; });
  CHECK(
      browser.comes_true("$('svg .resize') && $('polyline.test') && $('#ranks .communication') && "
                         "$('#log').textContent.includes('going on with 2 workers')"));
  CHECK(browser.evaluate("document.querySelectorAll('#actors .running').length") == 2);
  browser.save_screenshot("busy");
  browser.set_size(380, 1700);
  CHECK(browser.comes_true("$('svg').viewBox.baseVal.width < 380 && document.documentElement.scrollWidth <= 380"));
  browser.save_screenshot("narrow");

  run.signal(SIGINT);
  run.status();
  CHECK(browser.comes_true(fmt::format("$('h2 .cancelled') && $('dd').innerText.startsWith('{} /')",
                                       with_commas(run.events("step").back()["step"].get<int>()))));
  browser.evaluate("$('#jobs tr:last-child a').click()");
  CHECK(browser.comes_true("$('#heading').innerText.startsWith('echo') && !$('svg')"));
  box.ok({"stop"});
  CHECK(browser.comes_true("!$('#trouble').hidden && $('#trouble').innerText.includes('cannot reach the head')"));
}
