// Turns C++ functions into an algorithm plugin:
//
//   TRIVET_ALGORITHM(.declare = declare, .estimate = estimate, .run = run)
#pragma once

#include <memory>
#include <new>

#include "trivet/call.hpp"
#include "trivet/declaration.hpp"

namespace trivet {

// See trivet_estimate.
struct Estimate {
  double seconds = 0;
  Index bytes = 0;
  Index device_bytes = 0;
};

struct Algorithm {
  Declaration (*declare)();
  Estimate (*estimate)(const Call&);
  void (*run)(const Call&);
  std::unique_ptr<Prepared> (*prepare)(const Call&) = nullptr;
};

// Runs `work`, and hands what it throws to the host.
template <class Work>
trivet_status guarded(const trivet_call* call, const Work& work) noexcept {
  const auto report = [call](trivet_status status, const char* message, const Place& place) {
    const trivet_error error{sizeof(trivet_error), message,
                             place.subject.empty() ? nullptr : place.subject.c_str(), place.row,
                             place.column};
    if (status != TRIVET_STOPPED) call->error(call->self, &error);
    return status;
  };
  try {
    work(Call(*call));
    return TRIVET_OK;
  } catch (const Error& error) {
    return report(error.status(), error.what(), error.place());
  } catch (const std::bad_alloc&) {
    return report(TRIVET_FAILED, "out of memory", {});
  } catch (const std::exception& error) {
    return report(TRIVET_FAILED, error.what(), {});
  } catch (...) {
    return report(TRIVET_FAILED, "the plugin threw an unknown exception", {});
  }
}

template <const Algorithm& kAlgorithm>
const trivet_algorithm* abi_algorithm() noexcept {
  static const AbiDeclaration declaration(kAlgorithm.declare());
  static const trivet_algorithm algorithm = [] {
    trivet_algorithm abi{.size = sizeof(trivet_algorithm), .declaration = declaration.get()};
    abi.estimate = [](const trivet_call* raw, trivet_estimate* result) {
      return guarded(raw, [result](const Call& call) {
        const Estimate estimate = kAlgorithm.estimate(call);
        *result = {result->size, estimate.seconds, estimate.bytes, estimate.device_bytes};
      });
    };
    abi.run = [](const trivet_call* raw) { return guarded(raw, kAlgorithm.run); };
    if (const auto prepare = kAlgorithm.prepare; prepare == nullptr) return abi;
    abi.prepare = [](const trivet_call* raw, void** state) {
      return guarded(
          raw, [state, prepare = kAlgorithm.prepare](const Call& call) { *state = prepare(call).release(); });
    };
    abi.release = [](void* state) { delete static_cast<Prepared*>(state); };
    return abi;
  }();
  return &algorithm;
}

}  // namespace trivet

#define TRIVET_ALGORITHM(...)                                                        \
  static const trivet::Algorithm kTrivetAlgorithm{__VA_ARGS__};                      \
  const trivet_plugin trivet_plugin_entry{sizeof(trivet_plugin), TRIVET_ABI_VERSION, \
                                          trivet::abi_algorithm<kTrivetAlgorithm>, nullptr, nullptr};
