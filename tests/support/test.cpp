#include "tests/support/test.hpp"

#include <thread>

#include "base/environment.hpp"

namespace raylite::test {

bool eventually(const std::function<bool()>& condition, Millis limit) {
  for (const auto deadline = Clock::now() + limit; !condition(); std::this_thread::sleep_for(5ms)) {
    if (Clock::now() > deadline) return false;
  }
  return true;
}

fs::path TemporaryFolder::write(const fs::path& name, std::string_view bytes) const {
  make_folder((path_ / name).parent_path());
  write_file(path_ / name, bytes);
  return path_ / name;
}

Variable::Variable(const char* name, const std::string& value) : name_(name), before_(environment_variable(name)) {
  setenv(name, value.c_str(), 1);
}

Variable::~Variable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

}  // namespace raylite::test
