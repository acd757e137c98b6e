// The libFuzzer target for the decoder that RAYLITE_FUZZ names. Without that it lists them. scripts/fuzz runs it.

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "tests/fuzz/decoders.hpp"

using namespace raylite;

namespace {

const test::Decoder* chosen = nullptr;

}  // namespace

/// Seeds the corpus, which is the last argument.
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const auto name = environment_variable("RAYLITE_FUZZ");
  if (!name) {
    for (const auto& [known, decoder] : test::decoders()) print_line(known);
    std::exit(0);
  }
  chosen = &test::decoders().at(*name);
  if (const fs::path corpus = (*argv)[*argc - 1]; fs::is_directory(corpus))
    write_file(corpus / "example", chosen->example);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) try {
  chosen->decode({reinterpret_cast<const char*>(data), size});
  return 0;
} catch (const Error&) {
  return 0;
}
