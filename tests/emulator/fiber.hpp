// A stack on which a CUDA thread can wait while others run.
#pragma once

#include <ucontext.h>

namespace trivet::emulator {

#ifdef __x86_64__
// swapcontext() makes a system call, which would be most of a kernel's time.
using Context = void*;
extern "C" [[gnu::visibility("hidden")]] void switch_context(Context* save, const Context* resume);
#else
using Context = ucontext_t;
inline void switch_context(Context* save, const Context* resume) { swapcontext(save, resume); }
#endif

// A context that calls `entry`, which never returns, on a new stack. It lasts as long as the process.
Context* new_fiber(void (*entry)());

}  // namespace trivet::emulator
