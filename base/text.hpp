#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace raylite {

std::string_view trim(std::string_view text);
std::string_view without_byte_order_mark(std::string_view text);
std::string lower_case(std::string text);
std::string replace_all(std::string text, std::string_view old, std::string_view with);

std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");

/// Moves the whole lines from the front of `text` to `take`. A progress bar's carriage return ends a line too.
void take_lines(std::string& text, const std::function<void(std::string_view)>& take);

/// The number, if the text is one and nothing else.
std::optional<int> parse_int(std::string_view text);

/// "1,199,882"
std::string with_commas(long long number);

/// "1 worker", "2 workers"
std::string counted(std::integral auto count, std::string_view noun) {
  return with_commas(static_cast<long long>(count)).append(" ").append(noun).append(count == 1 ? "" : "s");
}

std::vector<std::string> keys_of(const auto& map) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : map) keys.emplace_back(key);
  return keys;
}

/// A table, with a line for each row.
std::string aligned(const std::vector<std::vector<std::string>>& rows);

/// Ends a message about an unknown name: "did you mean 'x'?" if a known one is close, else the list of them.
std::string suggest(std::string_view unknown, const std::vector<std::string>& known);

}  // namespace raylite
