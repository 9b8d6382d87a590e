#include "plugins/eigen/selection.hpp"

#include <fmt/core.h>

#include <cmath>
#include <string>
#include <vector>

#include "plugins/eigen/problem/source_precision.hpp"

namespace trivet::eigen {
namespace {

using Kind = Selection::Kind;

// A parameter that chooses other pairs than the smallest.
struct Choice {
  Kind kind = Kind::kSmallest;
  const char* parameter = "";
  const char* words = "";
};

Choice only_choice(const Call& call) {
  std::vector<Choice> choices;
  if (call.text("problem") == "buckling") choices.push_back({Kind::kBuckling, "problem", "buckling"});
  if (call.text("which") == "largest") choices.push_back({Kind::kLargest, "which", "which = largest"});
  if (call.has("near")) choices.push_back({Kind::kNearest, "near", "near"});
  if (call.has("interval")) choices.push_back({Kind::kInterval, "interval", "interval"});
  if (choices.size() > 1) {
    throw BadInput(fmt::format("{} and {} each say which values to find. Give only one of them",
                               choices[0].words, choices[1].words),
                   {choices[1].parameter});
  }
  return choices.empty() ? Choice() : choices.front();
}

void refuse_other_methods(const Call& call, const Choice& choice) {
  for (const char* parameter : {"method", "preconditioner"}) {
    const std::string name = call.text(parameter);
    if (name == "lobpcg" || name == "auto" || name == "cholesky") continue;
    throw BadInput(fmt::format("the {} {} serves only the ends of the spectrum, and {} needs Lanczos on a "
                               "factor. Leave {} out",
                               parameter, name, choice.words, parameter),
                   {parameter});
  }
}

void read_interval(const Call& call, Selection& selection) {
  const std::vector<double> ends = call.list<double>("interval");
  if (ends.size() != 2) {
    throw BadInput(
        fmt::format("interval takes two numbers, its lower and its upper end, and has {}", ends.size()),
        {"interval"});
  }
  if (!std::isfinite(ends[0]) || !std::isfinite(ends[1]) || ends[0] > ends[1]) {
    throw BadInput(fmt::format("the interval from {} to {} must have finite ends, the lower one first",
                               ends[0], ends[1]),
                   {"interval"});
  }
  if (call.has("k")) {
    throw BadInput("interval finds every value between its ends, however many there are. Leave k out", {"k"});
  }
  selection.lower = ends[0];
  selection.upper = ends[1];
  selection.precision = source_precision(call.sparse("matrix").values);
}

}  // namespace

Selection read_selection(const Call& call) {
  const Choice choice = only_choice(call);
  Selection selection{.kind = choice.kind, .check_count = call.boolean("check_count")};
  if (!is_at_an_end(selection)) refuse_other_methods(call, choice);
  if (choice.kind == Kind::kInterval) read_interval(call, selection);
  if (choice.kind == Kind::kNearest) {
    selection.shift = call.real("near");
    if (!std::isfinite(selection.shift)) throw BadInput("near must be a finite number", {"near"});
  }
  if (choice.kind == Kind::kBuckling && !call.has("mass")) {
    throw BadInput(
        "buckling needs as its mass the geometric stiffness of the load, with compression positive",
        {"mass"});
  }
  return selection;
}

Selection rescaled(Selection selection, int exponent) {
  for (double* value : {&selection.shift, &selection.lower, &selection.upper}) {
    *value = std::ldexp(*value, -exponent);
  }
  return selection;
}

}  // namespace trivet::eigen
