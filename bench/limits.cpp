// Measures what an x86-64 machine can do at most, on one thread and on all: arithmetic on registers, and
// streams through memory. It prints a line "WHAT<tab>ONE<tab>ALL" for each, in billions a second.
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <functional>
#include <thread>
#include <vector>

namespace {

using Work = std::function<void(int thread, int threads)>;

std::vector<int> allowed_cores() {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
  return cores;
}

// Left alone, the system may keep two new threads on one core for longer than a run takes.
void work_on_own_core(const Work& work, int thread, int threads) {
  cpu_set_t own{};
  CPU_SET(allowed_cores()[thread], &own);
  sched_setaffinity(0, sizeof own, &own);
  work(thread, threads);
}

double best_seconds(const Work& work, int threads) {
  constexpr int kRuns = 5;
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (int run = 0; run < kRuns; ++run) {
    const auto began = std::chrono::steady_clock::now();
    std::vector<std::jthread> team;
    for (int thread = 0; thread < threads; ++thread)
      team.emplace_back(work_on_own_core, work, thread, threads);
    team.clear();
    best = std::min<std::chrono::duration<double>>(best, std::chrono::steady_clock::now() - began);
  }
  return best.count();
}

// The threads divide `amount` between them.
void report(const char* what, double amount, const Work& work) {
  const int all = static_cast<int>(allowed_cores().size());
  const double billions = amount / 1e9;
  std::printf("%s\t%.1f\t%.1f\n", what, billions / best_seconds(work, 1), billions / best_seconds(work, all));
}

// Twelve independent chains hide a latency of up to six cycles on two pipes. In assembly, no compiler can
// merge or drop them.
constexpr int kChains = 12;
constexpr long kRounds = 20'000'000;
#define MEASURE(what, lanes, instruction, width)                                                         \
  report(what, 1.0 * kRounds * kChains * (lanes), [](int, int threads) {                                 \
    long rounds = kRounds / threads;                                                                     \
    asm volatile("vzeroall\n1:\n.irp chain,0,1,2,3,4,5,6,7,8,9,10,11\n" instruction " %%" width          \
                 "15, %%" width "14, %%" width "\\chain\n.endr\ndec %0\njnz 1b\nvzeroupper"              \
                 : "+r"(rounds)                                                                          \
                 :                                                                                       \
                 : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", \
                   "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");                                \
  })

void measure_arithmetic() {
  if (__builtin_cpu_supports("avx512f")) {
    MEASURE("float64 multiply-adds, AVX-512", 8, "vfmadd231pd", "zmm");
    MEASURE("float64 additions, AVX-512", 8, "vaddpd", "zmm");
    MEASURE("float32 multiply-adds, AVX-512", 16, "vfmadd231ps", "zmm");
  }
  if (__builtin_cpu_supports("avx512vnni")) {
    MEASURE("int16 multiply-adds, AVX-512", 32, "vpdpwssd", "zmm");
    MEASURE("int8 multiply-adds, AVX-512", 64, "vpdpbusd", "zmm");
  }
  if (__builtin_cpu_supports("avx2")) {
    MEASURE("float64 multiply-adds, AVX2", 4, "vfmadd231pd", "ymm");
    MEASURE("float32 multiply-adds, AVX2", 8, "vfmadd231ps", "ymm");
    MEASURE("int16 products, AVX2", 16, "vpmaddwd", "ymm");
    MEASURE("int8 products, AVX2", 32, "vpmaddubsw", "ymm");
  }
}

void measure_memory() {
  constexpr std::size_t kBytes = 512 << 20;  // far past any cache
  std::vector<char> from(kBytes, 1), to(kBytes, 1);
  report("Bytes read from memory", kBytes, [&](int thread, int threads) {
    const std::size_t share = kBytes / threads;
    [[maybe_unused]] const void* volatile found = std::memchr(&from[thread * share], 0, share);
  });
  report("Bytes read, two streams a thread", 2.0 * kBytes, [&](int thread, int threads) {
    const std::size_t share = kBytes / threads;
    [[maybe_unused]] volatile int order = std::memcmp(&to[thread * share], &from[thread * share], share);
  });
  report("Bytes copied in memory", kBytes, [&](int thread, int threads) {
    const std::size_t share = kBytes / threads;
    std::memcpy(&to[thread * share], &from[thread * share], share);
  });
}

}  // namespace

int main() {
  measure_arithmetic();
  measure_memory();
}
