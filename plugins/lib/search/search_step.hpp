// Makes a pair of a driver that searches and an engine.
#pragma once

#include "plugins/lib/search/search.hpp"
#include "trivet/plugin.hpp"

namespace trivet::kernels {

template <class Result>
using OnEngine = Result(const Call&, const SearchEngine&);

template <const SearchEngine& (*engine)(), Declaration (*declare)(), OnEngine<Estimate>* estimate,
          OnEngine<void>* run, OnEngine<std::unique_ptr<Prepared>>* prepare>
constexpr Algorithm search_step() {
  return {.declare = declare,
          .estimate = [](const Call& call) { return estimate(call, engine()); },
          .run = [](const Call& call) { run(call, engine()); },
          .prepare = [](const Call& call) { return prepare(call, engine()); }};
}

// The same pair, but one that `auto` never chooses.
template <Algorithm (*pair)()>
constexpr Algorithm only_when_named() {
  Algorithm algorithm = pair();
  algorithm.estimate = [](const Call& call) {
    Estimate cost = pair().estimate(call);
    cost.seconds = kInfinity;
    return cost;
  };
  return algorithm;
}

}  // namespace trivet::kernels
