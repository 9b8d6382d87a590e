// The calls that an algorithm is tried with, made from its declaration alone.
#pragma once

#include "core/plugin/invocation.hpp"
#include "core/verify/samples.hpp"
#include "trivet/declaration.hpp"

namespace trivet::verify {

struct Case {
  std::string name;  // such as "points, queries; one row"
  std::vector<const Input*> inputs;
  Sample sample;
  std::map<std::string, std::vector<Scalar>> parameters;
  bool may_be_endless = false;  // as a huge count of repeats makes it
};

// Each choice of inputs, with and without the optional ones, at the defaults.
std::vector<Case> ordinary_cases(const Declaration& declaration);
// The case without each of its optional inputs in turn, if it has several: some may not go together.
std::vector<Case> lesser_cases(const Case& full);
// Each end of each parameter's range, each of its choices, and a list where it takes one.
std::vector<Case> parameter_cases(const Declaration& declaration);
// Each ordinary case on each unusual sample.
std::vector<Case> odd_cases(const Declaration& declaration);

Case with_sample(Case base, const std::string& name, const Sample& sample);

core::Request request_of(const Case& sought);

}  // namespace trivet::verify
