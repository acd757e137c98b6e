#include "tests/support/browser.hpp"

#include <httplib.h>

#include <csignal>

#include "base/environment.hpp"

namespace raylite::test {

Reply fetch(const std::string& url, const Json& body) {
  const size_t path = url.find('/', url.find("//") + 2);
  httplib::Client client(url.substr(0, path));
  client.set_read_timeout(60);
  const auto result =
      body.is_null() ? client.Get(url.substr(path)) : client.Post(url.substr(path), body.dump(), "application/json");
  return result ? Reply{result->status, result->body} : Reply{};
}

Browser::Browser(Sandbox& box)
    : driver_(box.launch_program({"env", "HOME=" + box.path().string(), "chromedriver", "--port=0"})) {
  const std::string mark = "successfully on port ";
  REQUIRE(eventually([&] { return driver_.out().find(mark) != std::string::npos; }));
  session_ =
      fmt::format("http://127.0.0.1:{}", std::stoi(driver_.out().substr(driver_.out().find(mark) + mark.size())));
  // It can reach nothing but loopback. Its sandbox refuses to run as root.
  const Words arguments{"--headless",        "--no-sandbox",
                        "--disable-gpu",     "--disable-dev-shm-usage",
                        "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"};
  const Json wishes{{"capabilities", {{"alwaysMatch", {{"goog:chromeOptions", {{"args", arguments}}}}}}}};
  session_ += "/session/" + command("session", wishes)["sessionId"].get<std::string>();
}

Browser::~Browser() { driver_.signal(SIGKILL); }

Json Browser::command(const std::string& path, const Json& body) {
  const Reply reply = fetch(session_ + "/" + path, body);
  INFO(path << ": " << reply.body.substr(0, 1000));
  REQUIRE(reply.status == 200);
  return Json::parse(reply.body)["value"];
}

void Browser::set_size(int width, int height) {
  command("goog/cdp/execute",
          {{"cmd", "Emulation.setDeviceMetricsOverride"},
           {"params", {{"width", width}, {"height", height}, {"deviceScaleFactor", 1}, {"mobile", false}}}});
}

Json Browser::evaluate(const std::string& expression) {
  return command("execute/sync", {{"script", "const $ = text => document.querySelector(text); return " + expression},
                                  {"args", Json::array()}});
}

bool Browser::comes_true(const std::string& expression) {
  return eventually([&] { return evaluate("Boolean(" + expression + ")").get<bool>(); });
}

void Browser::save_screenshot(const std::string& name) {
  if (const auto folder = environment_variable("SCREENSHOTS")) {
    Process({.arguments = {"sh", "-c", R"(base64 -d >"$0")", fs::path(*folder) / (name + ".png")},
             .input = command("screenshot")})
        .wait();
  }
}

}  // namespace raylite::test
