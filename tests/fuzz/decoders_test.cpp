#include "tests/fuzz/decoders.hpp"

#include "tests/support/test.hpp"

TEST_CASE("every decoder takes its example, and takes or refuses it when it is damaged") {
  for (const auto& [name, decoder] : decoders()) {
    CAPTURE(name);
    decoder.decode(decoder.example);
    Random random(1);
    int refused = 0;
    for (int trial = 0; trial < 1000; ++trial) {
      std::string bytes = decoder.example;
      const auto anywhere = [&] { return random.between(0, static_cast<int>(bytes.size()) - 1); };
      bytes[anywhere()] = random.chance() ? static_cast<char>(random.between(0, 255)) : bytes[anywhere()];
      if (random.chance(0.2)) bytes.resize(anywhere());
      try {
        decoder.decode(bytes);
      } catch (const Error&) {
        ++refused;
      }
    }
    CHECK((refused > 0 || name == "event"));  // What is not an event is a program's ordinary output.
  }
}
