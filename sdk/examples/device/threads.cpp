// A device that runs each loop on threads of its own.
#include <atomic>
#include <thread>
#include <trivet/backend.hpp>
#include <vector>

class Threads : public trivet::OpenDevice {
 public:
  static constexpr const char* kName = "threads";
  static constexpr double kStartSeconds = 0.01;  // `auto` adds this to each estimate
  Threads(int /*ordinal*/, int threads) : OpenDevice("plain threads", threads) {}

 private:
  void parallel_for(trivet::Index count, trivet_body body, void* context) noexcept override {
    std::atomic<trivet::Index> next = 0;
    const auto work = [&](int worker) {
      for (trivet::Index index = next++; index < count; index = next++) body(context, index, worker);
    };
    std::vector<std::jthread> others;
    for (int worker = 1; worker < abi().workers; ++worker) others.emplace_back(work, worker);
    work(0);
  }
};

TRIVET_BACKEND(Threads)
