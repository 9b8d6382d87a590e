#include "tests/emulator/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <map>

#include "tests/emulator/settings.hpp"

namespace trivet::emulator {
namespace {

constexpr std::size_t kAlignment = 64;
constexpr std::uint16_t kPoison = 0x7ff7;
const auto kPage = static_cast<std::size_t>(getpagesize());

struct Allocation {
  std::size_t bytes;
  std::byte* pages;
  std::size_t mapped;
};

// Neither is ever destroyed: a device may be closed as the process ends.
auto& live = *new std::map<const std::byte*, Allocation>;
auto& freed = *new std::multimap<std::size_t, std::byte*>;  // poisoned pages, by their bytes

std::size_t rounded_up(std::size_t bytes, std::size_t unit) { return (bytes + unit - 1) / unit * unit; }

// A GPU's pool hands out whole units of 512 bytes.
std::int64_t counted(std::size_t bytes) { return static_cast<std::int64_t>(rounded_up(bytes, 512)); }

bool is_poisoned(const std::byte* begin, const std::byte* end) {
  const auto* const halves = reinterpret_cast<const std::uint16_t*>(end);
  return std::all_of(halves - (end - begin) / 2, halves, [](std::uint16_t half) { return half == kPoison; });
}

}  // namespace

std::byte* map_between_fences(std::size_t bytes) {
  void* const fence = mmap(nullptr, bytes + 2 * kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::byte* const pages = static_cast<std::byte*>(fence) + kPage;
  if (fence == MAP_FAILED || mprotect(pages, bytes, PROT_READ | PROT_WRITE) != 0) die("the host is full");
  return pages;
}

void poison(std::byte* memory, std::size_t bytes) {
  std::fill_n(reinterpret_cast<std::uint16_t*>(memory), bytes / 2, kPoison);
}

void* allocate(std::size_t bytes) {
  Counters& count = counters();
  if (settings().allocations-- <= 0 || count.used + counted(bytes) > settings().memory) return nullptr;
  count.used += counted(bytes);
  count.peak = std::max(count.peak, count.used);
  count.pooled = std::max(count.pooled, count.used);
  const std::size_t mapped = rounded_up(bytes + kAlignment, kPage);
  const auto reused = freed.extract(mapped);
  std::byte* const pages = reused ? reused.mapped() : map_between_fences(mapped);
  if (!reused) poison(pages, mapped);
  std::byte* const memory = pages + mapped - rounded_up(bytes, kAlignment);
  live[memory] = {bytes, pages, mapped};
  return memory;
}

void deallocate(void* memory) {
  constexpr std::size_t kLargestKept = 256 << 10;  // small ones come and go too often to map each
  auto* const begin = static_cast<std::byte*>(memory);
  const auto entry = live.extract(begin);
  if (!entry) die("freed what was not allocated");
  const auto [bytes, pages, mapped] = entry.mapped();
  if (!is_poisoned(begin - kAlignment, begin) || !is_poisoned(begin + bytes, pages + mapped))
    die("a write beside an allocation of " + std::to_string(bytes) + " bytes");
  counters().used -= counted(bytes);
  if (mapped > kLargestKept) {
    munmap(pages - kPage, mapped + 2 * kPage);
  } else {
    poison(begin, rounded_up(bytes, 2));
    freed.emplace(mapped, pages);
  }
}

bool is_on_gpu(const void* memory, std::size_t bytes) {
  const auto* const begin = static_cast<const std::byte*>(memory);
  auto entry = live.upper_bound(begin);
  if (entry == live.begin()) return false;
  const auto& [first, allocation] = *--entry;
  if (begin >= allocation.pages + allocation.mapped) return false;
  if (begin + bytes > first + allocation.bytes) die("a copy runs past the end of an allocation");
  return true;
}

void set_reachable(bool reachable) {
  for (const auto& [first, allocation] : live)
    mprotect(allocation.pages, allocation.mapped, reachable ? PROT_READ | PROT_WRITE : PROT_NONE);
}

}  // namespace trivet::emulator
