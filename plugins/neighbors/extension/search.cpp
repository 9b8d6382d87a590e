// Provides the extension of trivet/search.h: exact k nearest neighbours for any plugin.
//
// It runs the driver of `neighbors` on a call of its own, whose inputs and parameters are the request and
// whose outputs are the caller's arrays. So the checks, the tie rule and the bits are those of that step.
#include "plugins/neighbors/extension/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string_view>

#include "plugins/neighbors/driver.hpp"
#include "trivet/plugin.hpp"
#include "trivet/search.h"

namespace trivet::neighbors {
namespace {

class InnerCall {
 public:
  InnerCall(const trivet_call& outer, const trivet_search_request& request, Index* rows = nullptr,
            double* distances = nullptr)
      : outer_(outer),
        request_(widened(request)),
        k_{.size = sizeof k_, .type = TRIVET_INTEGER, .integer = request_.k},
        metric_{.size = sizeof metric_,
                .type = TRIVET_TEXT,
                .text = request_.metric != nullptr ? request_.metric : "euclidean"},
        rows_{.size = sizeof rows_, .data = rows},
        distances_{.size = sizeof distances_, .data = distances},
        abi_(widened(outer)) {
    abi_.self = this;
    abi_.prepared = nullptr;
    abi_.input = [](void* self, const char* name) { return of(self).input(name); };
    abi_.parameter = [](void* self, const char* name, Index index) {
      return index == 0 ? of(self).parameter(name) : nullptr;
    };
    abi_.wanted = [](void* self, const char* name) { return of(self).output(name) != nullptr ? 1 : 0; };
    abi_.output = [](void* self, const char* name, const trivet_value* /*shape*/) {
      return of(self).output(name);
    };
    abi_.error = [](void* self, const trivet_error* error) { of(self).error(*error); };
    abi_.figure = [](void* /*self*/, const char* /*name*/, const trivet_scalar* /*value*/) {};
    abi_.begin_phase = forward<&trivet_call::begin_phase>;
    abi_.end_phase = forward<&trivet_call::end_phase>;
    abi_.note = forward<&trivet_call::note>;
    abi_.progress = forward<&trivet_call::progress>;
    abi_.extension = nullptr;
    abi_.foretell = nullptr;
  }
  InnerCall(const InnerCall&) = delete;
  InnerCall& operator=(const InnerCall&) = delete;

  [[nodiscard]] const trivet_call* abi() const { return &abi_; }

  // These two check what the host would have, before a step.
  void check_shapes() const {
    if (request_.points == nullptr) throw Failure("the plugin asked for a search without points");
    for (const trivet_value* rows : {request_.points, request_.queries}) {
      if (rows != nullptr && rows->kind != TRIVET_MATRIX && rows->kind != TRIVET_VECTOR)
        throw Failure("the plugin asked for a search of something other than a dense matrix");
    }
    if (std::ranges::count(kernels::metric_parameter().choices, metric_.text) == 0)
      throw BadInput(fmt::format("a search has no metric \"{}\".", metric_.text), {"metric"});
  }
  void check_cells(const char* name) const {
    if (input(name) == nullptr || is_users(name)) return;
    const Array array(*input(name));
    for (Index row = 0; row < array.rows(); ++row) {
      for (Index column = 0; column < array.columns(); ++column) {
        if (!std::isfinite(array(row, column)))
          throw Failure(
              fmt::format("the plugin asked for a search of {} whose row {} is not finite", name, row));
      }
    }
  }

 private:
  static const InnerCall& of(void* self) { return *static_cast<const InnerCall*>(self); }

  template <auto kFunction, class Result, class... Arguments>
  static Result forward(void* self, Arguments... arguments) {
    return (of(self).outer_.*kFunction)(of(self).outer_.self, arguments...);
  }

  [[nodiscard]] const trivet_value* input(std::string_view name) const {
    return name == "points" ? request_.points : name == "queries" ? request_.queries : nullptr;
  }
  [[nodiscard]] const trivet_scalar* parameter(std::string_view name) const {
    return name == "k" ? &k_ : name == "metric" ? &metric_ : nullptr;
  }
  [[nodiscard]] const trivet_value* output(std::string_view name) const {
    return name == "indices" ? &rows_ : name == "distances" ? &distances_ : nullptr;
  }

  // Whether these rows are the outer call's input of that name, and not some that the plugin made.
  [[nodiscard]] bool is_users(const char* name) const {
    return input(name) == outer_.input(outer_.self, name);
  }

  void error(trivet_error error) const {
    if (error.subject != nullptr && !is_users(error.subject)) error.subject = nullptr;
    outer_.error(outer_.self, &error);
  }

  const trivet_call& outer_;
  trivet_search_request request_;
  trivet_scalar k_;
  trivet_scalar metric_;
  trivet_value rows_;
  trivet_value distances_;
  trivet_call abi_;
};

trivet_status price(const trivet_call* outer, const trivet_search_request* request, trivet_estimate* result) {
  const InnerCall inner(*outer, *request);
  return guarded(inner.abi(), [&](const Call& call) {
    inner.check_shapes();
    const Estimate cost = estimate(call, search_engine());
    const Index queries = call.input(call.has("queries") ? "queries" : "points").rows;
    const Index result_bytes = queries * call.integer("k") * Index{sizeof(Index) + sizeof(double)};
    fill_known_fields(result,
                      {0, cost.seconds, std::max<Index>(cost.bytes - result_bytes, 0), cost.device_bytes});
  });
}

trivet_status nearest(const trivet_call* outer, const trivet_search_request* request, Index* rows,
                      double* distances) {
  const InnerCall inner(*outer, *request, rows, distances);
  return guarded(inner.abi(), [&](const Call& call) {
    inner.check_shapes();
    for (const char* name : {"points", "queries"}) inner.check_cells(name);
    run(call, search_engine());
  });
}

const void* extension() {
  static constexpr trivet_search kSearch{sizeof kSearch, price, nearest};
  return &kSearch;
}

}  // namespace
}  // namespace trivet::neighbors

const trivet_plugin trivet_plugin_entry{.size = sizeof(trivet_plugin),
                                        .abi_version = TRIVET_ABI_VERSION,
                                        .extension = trivet::neighbors::extension};
