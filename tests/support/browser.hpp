#pragma once

#include "tests/support/sandbox.hpp"

namespace raylite::test {

struct Reply {
  int status = 0;
  std::string body;
};
/// From a server on loopback. It posts a `body` of JSON, if there is one.
Reply fetch(const std::string& url, const Json& body = {});

/// Headless Chromium, through its WebDriver.
class Browser {
 public:
  explicit Browser(Sandbox& box);
  Browser(const Browser&) = delete;
  Browser& operator=(const Browser&) = delete;
  ~Browser();

  void open(const std::string& url) { command("url", {{"url", url}}); }
  void set_size(int width, int height);
  Json evaluate(const std::string& expression);
  /// Waits for a JavaScript expression to be true.
  bool comes_true(const std::string& expression);
  /// Into the folder that SCREENSHOTS names, if it is set.
  void save_screenshot(const std::string& name);

 private:
  Json command(const std::string& path, const Json& body = {});

  Run driver_;
  std::string session_;
};

}  // namespace raylite::test
