#include "tests/support/backends.hpp"

#include <mutex>

#include "plugins/lib/base/simd.hpp"
#include "tests/support/thread_ranks.hpp"

namespace trivet::tests {
namespace {

std::mutex loading;

std::filesystem::path plugin_file(const std::string& name, const std::string& backend) {
  if (backend == kEmulator) return emulator_folder() / (name + ".cuda.so");
  return build_folder() / "lib/trivet" / (name + "." + backend + ".so");
}

}  // namespace

const core::AlgorithmPlugin& plugin(const std::string& algorithm, const std::string& backend) {
  static std::map<std::filesystem::path, core::AlgorithmPlugin> loaded;
  const std::scoped_lock lock(loading);
  const auto file = plugin_file(algorithm, backend);
  if (!loaded.contains(file)) loaded.emplace(file, core::load_algorithm(file));
  return loaded.at(file);
}

const trivet_device& device(const std::string& backend, int threads) {
  // Never closed: at exit, a backend's runtime may be gone before this map.
  static auto& opened = *new std::map<std::pair<std::string, int>, std::shared_ptr<const trivet_device>>;
  const std::scoped_lock lock(loading);
  auto& slot = opened[{backend, threads}];
  if (!slot) slot = core::load_backend(plugin_file("device", backend)).open(0, threads);
  return *slot;
}

Outcome run_on(const std::string& backend, const std::string& algorithm, const Request& request,
               int threads) {
  return core::run(plugin(algorithm, backend), request, device(backend, threads));
}

std::vector<Outcome> run_on_ranks(int ranks, const std::string& backend, const std::string& algorithm,
                                  const Request& request) {
  std::vector<Outcome> outcomes(ranks);
  on_thread_ranks(ranks, [&](const trivet_communicator& communicator) {
    Request mine = request;
    mine.communicator = &communicator;
    outcomes[communicator.rank] = run_on(backend, algorithm, mine, 1);
  });
  return outcomes;
}

Error error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error;
  }
  ADD_FAILURE() << "nothing was thrown";
  return {TRIVET_OK, ""};
}

void on_each_simd_target(const std::function<void()>& check) {
  for (const std::string& target : kernels::simd_targets()) {
    SCOPED_TRACE("SIMD target " + target);
    kernels::use_simd_target(target);
    check();
  }
  kernels::use_simd_target("");
}

void skip_without(const std::string& backend) {
  if (backend == kEmulator && !std::filesystem::exists(plugin_file("device", kEmulator)))
    GTEST_SKIP() << "the target `emulator` has not been built";
  try {
    device(backend);
  } catch (const BadInput& error) {
    if (backend != "cuda") throw;
    GTEST_SKIP() << "no GPU: " << error.what();
  }
}

}  // namespace trivet::tests
