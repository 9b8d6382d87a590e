// Turns C++ functions into an algorithm plugin:
//
//   TRIVET_ALGORITHM(.declare = declare, .estimate = estimate, .run = run)
#pragma once

#include <memory>
#include <new>
#include <string>
#include <vector>

#include "trivet/call.hpp"
#include "trivet/declaration.hpp"
#include "trivet/growable.hpp"

namespace trivet {

struct Algorithm {
  Declaration (*declare)();
  Estimate (*estimate)(const Call&);
  void (*run)(const Call&);
  std::unique_ptr<Prepared> (*prepare)(const Call&) = nullptr;
};

// Owns a declaration in the form that crosses the boundary.
template <Lazy = 0>
class AbiDeclaration {
 public:
  explicit AbiDeclaration(Declaration declaration)
      : source_(std::move(declaration)),
        abi_{.size = sizeof(trivet_declaration),
             .name = source_.name.c_str(),
             .help = source_.help.c_str(),
             .inputs = list<trivet_input>(source_.inputs),
             .parameters = list<trivet_parameter>(source_.parameters),
             .outputs = list<trivet_output>(source_.outputs),
             .figures = list<trivet_figure>(source_.figures),
             .distributed = source_.distributed ? 1 : 0} {}
  AbiDeclaration(const AbiDeclaration&) = delete;
  AbiDeclaration& operator=(const AbiDeclaration&) = delete;

  [[nodiscard]] const trivet_declaration* get() const { return &abi_; }

 private:
  template <class T>
  const T* keep(T part) {
    const auto kept = std::make_shared<T>(std::move(part));
    parts_.push_back(kept);
    return kept.get();
  }

  template <class Abi, class T>
  const Abi* const* list(const std::vector<T>& items) {
    std::vector<const Abi*> pointers(items.size() + 1, nullptr);
    for (std::size_t i = 0; i < items.size(); ++i) pointers[i] = convert(items[i]);
    return keep(std::move(pointers))->data();
  }

  static const char* convert(const std::string& text) { return text.c_str(); }
  static const char* or_null(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

  const trivet_input* convert(const Input& in) {
    return keep(trivet_input{sizeof(trivet_input), in.name.c_str(), in.help.c_str(), in.form, in.flags,
                             or_null(in.instead_of), or_null(in.rows_of), or_null(in.columns_of),
                             or_null(in.table_when), in.kinds});
  }
  const trivet_parameter* convert(const Parameter& p) {
    return keep(trivet_parameter{sizeof(trivet_parameter), p.name.c_str(), p.help.c_str(), p.type, p.flags,
                                 p.least, p.most, p.choices.empty() ? nullptr : list<char>(p.choices),
                                 p.fallback ? keep(to_abi(*p.fallback)) : nullptr});
  }
  const trivet_output* convert(const Output& out) {
    return keep(trivet_output{sizeof(trivet_output), out.name.c_str(), out.help.c_str(), out.role,
                              or_null(out.rows_of), or_null(out.refers_to), out.tolerance});
  }
  const trivet_figure* convert(const Figure& f) {
    return keep(trivet_figure{sizeof(trivet_figure), f.name.c_str(), f.help.c_str(), f.tolerance});
  }

  std::vector<std::shared_ptr<const void>> parts_;
  Declaration source_;
  trivet_declaration abi_;
};

// Runs `work`, and hands what it throws to the host.
template <class Work>
trivet_status guarded(const trivet_call* call, const Work& work) noexcept {
  if (!TRIVET_HAS(call, error)) return TRIVET_FAILED;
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

// The views copy whole values, so they cannot take an older host's shorter ones. Nor does such a host know
// which kinds an input accepts.
template <Lazy = 0>
void check_inputs(const trivet_call& call, const trivet_declaration& declaration) {
  for (const trivet_input* const* input = declaration.inputs; *input != nullptr; ++input) {
    const trivet_value* value = call.input(call.self, (*input)->name);
    if (value == nullptr) continue;
    if (value->size < sizeof(trivet_value))
      throw Failure("this plugin was built for a newer Trivet. Upgrade Trivet, or rebuild the plugin.");
    if ((*input)->kinds != 0 && ((*input)->kinds & TRIVET_KIND_BIT(value->kind)) == 0)
      throw BadInput("this plugin does not take that kind of value.", {(*input)->name});
  }
}

template <const Algorithm& kAlgorithm>
const trivet_algorithm* abi_algorithm() noexcept {
  static const AbiDeclaration<> declaration(kAlgorithm.declare());
  static const trivet_algorithm algorithm = [] {
    trivet_algorithm abi{.size = sizeof(trivet_algorithm), .declaration = declaration.get()};
    abi.estimate = [](const trivet_call* raw, trivet_estimate* result) {
      return guarded(raw, [result](const Call& call) {
        check_inputs(call.raw(), *declaration.get());  // every host asks for an estimate first
        const Estimate estimate = kAlgorithm.estimate(call);
        fill_known_fields(result, {0, estimate.seconds, estimate.bytes, estimate.device_bytes});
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
