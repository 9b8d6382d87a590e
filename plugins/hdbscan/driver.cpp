#include "plugins/hdbscan/driver.hpp"

#include <fmt/core.h>

#include <cmath>

#include "plugins/hdbscan/memberships.hpp"
#include "plugins/hdbscan/prediction.hpp"
#include "plugins/hdbscan/results.hpp"
#include "plugins/lib/search/queries.hpp"

namespace trivet::hdbscan {
namespace {

using kernels::Points;
using kernels::SearchEngine;

// What serves any queries and any choice of clusters.
struct Model : Prepared {
  Model(const Call& call, const SearchEngine& engine)
      : min_samples(min_samples_of(call)), hierarchy(find_hierarchy(call, engine, min_samples)) {}

  // Only for a call that was given points.
  [[nodiscard]] const Points& points() const { return hierarchy.pairs.value().points().value(); }

  Index min_samples;
  Hierarchy hierarchy;
  std::optional<DistinctPoints> distinct_points;  // only `prepare` keeps them
};

RawVector<Departure> place_queries(const Call& call, const SearchEngine& engine, const Model& model,
                                   const CondensedTree& tree, const Points& queries) {
  const Phase phase(call, "prediction");
  const auto place_among = [&](const DistinctPoints& points) {
    return Predictor{tree, points, model.hierarchy.core_distances, model.min_samples}.place(call, queries);
  };
  if (model.distinct_points) return place_among(*model.distinct_points);
  return place_among({call, engine, model.points(), kernels::queries_per_rank(call, queries.rows())});
}

std::span<double> make_memberships(const Call& call, Index rows, Index clusters, Index working_bytes) {
  constexpr Index kColumnBytes = 256;  // its name, here and in the host, and its list of exemplars
  const double bytes =
      static_cast<double>(clusters) * static_cast<double>(rows * Index{sizeof(double)} + kColumnBytes);
  const double needed = bytes + static_cast<double>(working_bytes);
  if (needed > static_cast<double>(call.memory_bytes())) {
    throw Failure(
        fmt::format("the memberships of {} rows in {} clusters would need {:.0f} MB, and there are {} MB. "
                    "Give the rows as queries, a batch at a time, or raise min_cluster_size.",
                    rows, clusters, std::ceil(needed / 1e6), call.memory_bytes() / 1'000'000));
  }
  std::vector<std::string> names;
  for (Index label = 0; label < clusters; ++label) names.push_back(std::to_string(label));
  return call.make_matrix<double>("memberships", rows, clusters, names);
}

void explain(const Call& call, const Settings& settings, const Selection& selection) {
  if (settings.chooses_leaves && settings.max_cluster_size < settings.rows)
    call.note("max_cluster_size limits only the selection eom: a leaf has no parts to take its place.");
  if (selection.tree().clusters() == 1 && selection.chosen().empty()) {
    call.note(
        fmt::format("The rows never split into two parts of {} or more, so all are noise. Lower "
                    "min_cluster_size, or set allow_single_cluster under eom.",
                    settings.min_cluster_size));
  }
}

void cluster(const Call& call, const SearchEngine& engine, const Settings& settings, const Model& model,
             const std::optional<Points>& queries) {
  const Phase phase(call, "clusters");
  const CondensedTree tree(call, model.hierarchy.linkage, settings.min_cluster_size);
  call.check_stop();
  const Stabilities stabilities(call.device(), tree);
  const Selection selection(tree, stabilities, settings);
  call.figure("clusters", std::ssize(selection.chosen()));
  call.figure("noise", write_departures(call, kOfRows, selection, tree.rows()));
  write_hierarchy(call, model.hierarchy);
  write_condensed(call, selection, stabilities);
  explain(call, settings, selection);

  RawVector<Departure> placed;
  if (queries) {
    placed = place_queries(call, engine, model, tree, *queries);
    write_departures(call, kOfQueries, selection, placed);
  }
  if (call.wanted("memberships") && model.hierarchy.pairs) {
    const Phase last_phase(call, "memberships");
    const std::span<const Departure> departures = queries ? placed : tree.rows();
    const std::span<double> shares =
        make_memberships(call, std::ssize(departures), std::ssize(selection.chosen()),
                         cost_after_spanning_tree(call, engine, settings).bytes);
    find_memberships(call, engine, selection, *model.hierarchy.pairs, queries, departures, shares);
  }
}

}  // namespace

std::unique_ptr<Prepared> prepare(const Call& call, const SearchEngine& engine) {
  auto model = std::make_unique<Model>(call, engine);
  if (call.has("points"))
    model->distinct_points.emplace(call, engine, model->points(), kernels::kManyQueries);
  return model;
}

void run(const Call& call, const SearchEngine& engine) {
  const Settings settings(call);
  const std::optional<Points> queries = kernels::read_queries(call);
  // Where min_samples is left out, it follows a min_cluster_size that may have changed.
  const auto* prepared = call.prepared<Model>();
  if (prepared != nullptr && (call.has("tree") || prepared->min_samples == settings.min_samples)) {
    cluster(call, engine, settings, *prepared, queries);
  } else {
    cluster(call, engine, settings, Model(call, engine), queries);
  }
}

}  // namespace trivet::hdbscan
