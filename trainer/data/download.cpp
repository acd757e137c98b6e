#include "trainer/data/download.hpp"

#include <curl/curl.h>

#include <array>
#include <memory>

namespace raylite::data {
namespace {

constexpr long connect_timeout_s = 3;
constexpr long stall_timeout_s = 5;
constexpr long least_bytes_per_s = 1000;

struct Body {
  std::string bytes;
  size_t max_bytes;
};

size_t append(const char* data, size_t, size_t size, Body* body) {
  return body->bytes.append(data, size).size() <= body->max_bytes ? size : 0;
}

}  // namespace

std::string download(const std::string& url, size_t max_bytes) {
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
  Body body{{}, max_bytes};
  std::array<char, CURL_ERROR_SIZE> reason{};
  curl_easy_setopt(curl.get(), CURLOPT_ERRORBUFFER, reason.data());
  curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_MAXREDIRS, 10L);
  curl_easy_setopt(curl.get(), CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_CONNECTTIMEOUT, connect_timeout_s);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_LIMIT, least_bytes_per_s);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_TIME, stall_timeout_s);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
  curl_easy_setopt(curl.get(), CURLOPT_QUICK_EXIT, 1L);  // Or it waits for a name lookup that it has given up on.
#endif
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, append);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &body);

  const CURLcode result = curl_easy_perform(curl.get());
  if (result == CURLE_OK || result == CURLE_WRITE_ERROR) return std::move(body.bytes);
  if (!body.bytes.empty()) throw Error("the download of {} was cut short: {}", url, reason.data());
  throw Unavailable("cannot download {}: {}", url, reason.data());
}

}  // namespace raylite::data
