// The count of memory misses no way of taking it.
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <cstdlib>
#include <thread>
#include <vector>

#include "tests/support/memory/step_memory.hpp"
#include "trivet/memory.hpp"

namespace trivet::tests {
namespace {

constexpr Index kBytes = 5 << 20;

// Keeps the compiler from dropping an allocation that nothing reads.
void* volatile last_block = nullptr;
void* kept(void* block) {
  last_block = block;
  return block;
}

TEST(PeakBytes, CountsEveryWayOfTakingMemoryAndOfGivingItBack) {
  TRIVET_SKIP_UNLESS_MEMORY_IS_MEASURED();
  const std::map<std::string, std::function<void()>> ways{
      {"malloc", [] { std::free(kept(std::malloc(kBytes))); }},
      {"calloc", [] { std::free(kept(std::calloc(kBytes / 8, 8))); }},
      {"realloc", [] { std::free(kept(std::realloc(kept(std::malloc(100)), kBytes))); }},
      {"new", [] { kept(std::vector<char>(kBytes).data()); }},
      {"huge pages", [] { kept(RawVector<char>(kBytes).data()); }},
      {"another thread", [] { std::jthread([] { std::free(kept(std::malloc(kBytes))); }).join(); }},
      {"the host", [] { kept(core::allocate(kBytes).get()); }},
      {"mmap", [] { munmap(mmap(nullptr, kBytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), kBytes); }}};
  for (const auto& [name, way] : ways) {
    const Index twice = peak_bytes([&way = way] {
      way();
      way();
    });
    EXPECT_GE(twice, kBytes) << name;
    EXPECT_LE(twice, kBytes + 4096) << name;
  }
}

}  // namespace
}  // namespace trivet::tests
