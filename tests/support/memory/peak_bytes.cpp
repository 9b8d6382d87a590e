#include "tests/support/memory/peak_bytes.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define TRIVET_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define TRIVET_SANITIZED
#endif
#endif

namespace {

std::atomic<std::int64_t> held = 0;
std::atomic<std::int64_t> most_held = 0;

}  // namespace

std::int64_t trivet::tests::peak_bytes(const std::function<void()>& work) {
  const std::int64_t before = held;
  most_held = before;
  work();
  return most_held - before;
}

#ifdef TRIVET_SANITIZED

bool trivet::tests::can_measure_memory() { return false; }

#else

bool trivet::tests::can_measure_memory() { return true; }

// glibc's own allocator, under the names that it keeps for programs like this one.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
void* __libc_malloc(std::size_t bytes);
void* __libc_calloc(std::size_t count, std::size_t bytes);
void* __libc_realloc(void* block, std::size_t bytes);
void* __libc_memalign(std::size_t alignment, std::size_t bytes);
void __libc_free(void* block);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace {

void count(std::int64_t bytes) {
  const std::int64_t now = held += bytes;
  for (std::int64_t most = most_held; now > most && !most_held.compare_exchange_weak(most, now);) {
  }
}

// A block's usable size depends on where it happens to lie, so the size that was asked for is kept in a tag
// at its end. The tag is counted too, in place of the allocator's header, which is as long.
constexpr std::size_t kTag = sizeof(std::size_t);

std::size_t with_tag(std::size_t bytes) { return bytes > SIZE_MAX - kTag ? SIZE_MAX : bytes + kTag; }
char* tag_of(void* block) { return static_cast<char*>(block) + malloc_usable_size(block) - kTag; }

void* tagged(void* block, std::size_t bytes) {
  if (block == nullptr) return nullptr;
  std::memcpy(tag_of(block), &bytes, kTag);
  count(static_cast<std::int64_t>(with_tag(bytes)));
  return block;
}

std::int64_t counted_for(void* block) {
  if (block == nullptr) return 0;
  std::size_t bytes = 0;
  std::memcpy(&bytes, tag_of(block), kTag);
  return static_cast<std::int64_t>(with_tag(bytes));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, performance-no-int-to-ptr)
extern "C" {

void* malloc(std::size_t bytes) noexcept { return tagged(__libc_malloc(with_tag(bytes)), bytes); }

void* calloc(std::size_t items, std::size_t each) noexcept {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(items, each, &bytes)) bytes = SIZE_MAX;
  return tagged(__libc_calloc(1, with_tag(bytes)), bytes);
}

void* realloc(void* block, std::size_t bytes) noexcept {
  const std::int64_t before = counted_for(block);
  void* moved = __libc_realloc(block, with_tag(bytes));
  if (moved != nullptr) count(-before);
  return tagged(moved, bytes);
}

void* memalign(std::size_t alignment, std::size_t bytes) noexcept {
  return tagged(__libc_memalign(alignment, with_tag(bytes)), bytes);
}

void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept { return memalign(alignment, bytes); }

int posix_memalign(void** block, std::size_t alignment, std::size_t bytes) noexcept {
  *block = memalign(alignment, bytes);
  return *block != nullptr ? 0 : ENOMEM;
}

void free(void* block) noexcept {
  count(-counted_for(block));
  __libc_free(block);
}

// glibc maps its own heap and the threads' stacks without these two, so nothing is counted twice.
void* mmap(void* address, std::size_t bytes, int protection, int flags, int file, off_t offset) noexcept {
  auto* mapped = reinterpret_cast<void*>(syscall(SYS_mmap, address, bytes, protection, flags, file, offset));
  if (mapped != MAP_FAILED) count(static_cast<std::int64_t>(bytes));
  return mapped;
}

int munmap(void* address, std::size_t bytes) noexcept {
  const auto status = static_cast<int>(syscall(SYS_munmap, address, bytes));
  if (status == 0) count(-static_cast<std::int64_t>(bytes));
  return status;
}

}  // extern "C"
   // NOLINTEND(readability-inconsistent-declaration-parameter-name, performance-no-int-to-ptr)

#endif
