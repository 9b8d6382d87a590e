#include "tests/emulator/fiber.hpp"

#include <cstddef>
#include <new>

#include "tests/emulator/memory.hpp"

#ifdef __x86_64__
// Saves the six registers that a call preserves on this stack, and takes them from the other.
asm(R"(
  .pushsection .text
  .globl switch_context
  .hidden switch_context
switch_context:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov (%rsi), %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .popsection
)");
#endif

namespace trivet::emulator {

Context* new_fiber(void (*entry)()) {
  constexpr std::size_t kStackBytes = 128 << 10;
  // Stacks that all began at a page's end would compete for the same few lines of the cache.
  constexpr std::size_t kStagger = 448;
  static std::size_t made = 0;
  std::byte* const bottom = map_between_fences(kStackBytes);
  std::byte* const top = bottom + kStackBytes - sizeof(ucontext_t) / 16 * 16 - 16 - made++ % 64 * kStagger;
  auto* const context = new (top) Context{};
#ifdef __x86_64__
  void** const return_address = reinterpret_cast<void**>(top) - 2;
  *return_address = reinterpret_cast<void*>(entry);
  *context = return_address - 6;
#else
  getcontext(context);
  context->uc_stack = {.ss_sp = bottom, .ss_size = static_cast<std::size_t>(top - bottom)};
  makecontext(context, entry, 0);
#endif
  return context;
}

}  // namespace trivet::emulator
