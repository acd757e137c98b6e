#include "trainer/data/download.hpp"

#include <httplib.h>

#include <future>

#include "base/hash.hpp"
#include "tests/support/test.hpp"
#include "trainer/data/public_sets.hpp"

using namespace raylite::data;

namespace {

const std::string content(100'000, 'd');

/// A loopback server with one published file, and an empty cache.
class Mirror {
 public:
  Mirror() : port_(server_.bind_to_any_port("127.0.0.1")) {
    server_.Get("/files/digits", [this](const httplib::Request&, httplib::Response& response) {
      ++requests;
      response.set_content(served, "application/octet-stream");
    });
    server_.Get("/wrong/digits",
                [](const httplib::Request&, httplib::Response& response) { response.set_content("x", "text/html"); });
    thread_ = std::jthread([this] { server_.listen_after_bind(); });
    REQUIRE(eventually([&] { return server_.is_running(); }));
  }
  Mirror(const Mirror&) = delete;
  Mirror& operator=(const Mirror&) = delete;
  ~Mirror() { server_.stop(); }

  std::string url(std::string_view path) const { return fmt::format("http://127.0.0.1:{}/{}", port_, path); }
  PublicSet set() const {
    return {"set", {url("gone/"), url("files/")}, {{"digits", content.size(), sha256_hex(content)}}};
  }

  std::string served = content;
  std::atomic<int> requests = 0;
  TemporaryFolder cache;

 private:
  Variable data_{"RAYLITE_DATA", cache.path()};
  Variable online_{"RAYLITE_OFFLINE", ""};
  httplib::Server server_;
  int port_;
  std::jthread thread_;
};

}  // namespace

TEST_CASE_METHOD(Mirror, "concurrent jobs download a file once, from the mirror that has it") {
  std::vector<std::future<fs::path>> jobs(4);
  for (auto& job : jobs) job = std::async(std::launch::async, fetch, set());
  for (auto& job : jobs) CHECK((read_file(job.get() / "digits") == content));
  CHECK(requests == 1);
}

TEST_CASE_METHOD(Mirror, "RAYLITE_MIRROR replaces the public mirrors") {
  const Variable mirror("RAYLITE_MIRROR", url("files"));
  PublicSet unreachable = set();
  unreachable.mirrors = {url("gone/")};
  CHECK(fetch(unreachable) == cache / "set");
}

TEST_CASE_METHOD(Mirror, "a short, long or altered download is named and not kept") {
  served = GENERATE(content.substr(1), content + "d", "x" + content.substr(1));
  CHECK_THROWS_WITH(fetch(set()), Says(url("files/digits") + " is"));
  CHECK_FALSE(fs::exists(cache / "set/digits"));
}

TEST_CASE_METHOD(Mirror, "a mirror with the wrong file does not keep the next from being tried") {
  PublicSet two = set();
  two.mirrors[0] = url("wrong/");
  CHECK((read_file(fetch(two) / "digits") == content));
}

TEST_CASE_METHOD(Mirror, "a damaged file in the cache is named") {
  const fs::path file = cache.write("set/digits", content.substr(0, 10));
  CHECK_THROWS_WITH(fetch(set()), Says(file.string() + " is cut short"));
}

TEST_CASE_METHOD(Mirror, "offline, or with no mirror that has it, a set is unavailable") {
  const Variable cause =
      GENERATE(false, true) ? Variable("RAYLITE_OFFLINE", "1") : Variable("RAYLITE_MIRROR", url("gone"));
  CHECK_THROWS_AS(fetch(set()), Unavailable);
  CHECK(requests == 0);
}
