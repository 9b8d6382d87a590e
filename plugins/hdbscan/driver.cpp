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

// All that follows from a dendrogram and the settings. Its parts refer to one another.
struct Clustering {
  Clustering(const Call& call, const Linkage& linkage, const Settings& settings)
      : settings(settings),
        tree(call, linkage, settings.min_cluster_size),
        stabilities(call.device(), tree),
        selection(tree, stabilities, settings) {}
  Clustering(const Clustering&) = delete;
  Clustering& operator=(const Clustering&) = delete;

  Settings settings;
  CondensedTree tree;
  Stabilities stabilities;
  Selection selection;
};

// What serves any queries, and any settings with its min_samples.
struct Model : Prepared {
  Model(const Call& call, const SearchEngine& engine, Index min_samples)
      : min_samples(min_samples), hierarchy(find_hierarchy(call, engine, min_samples)) {}

  // Only for a call that was given points.
  [[nodiscard]] const Points& points() const { return hierarchy.pairs.value().points().value(); }

  Index min_samples;
  Hierarchy hierarchy;
  // `prepare` keeps these too, so that a few queries take no pass over the rows.
  std::unique_ptr<Clustering> clustering;
  std::unique_ptr<DistinctPoints> distinct_points;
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
  if (selection.tree().clusters() == 1 && (settings.chooses_leaves || !settings.allow_single_cluster)) {
    call.note(
        fmt::format("The rows never split into two parts of {} or more, so all are noise. Lower "
                    "min_cluster_size, or set allow_single_cluster under eom.",
                    settings.min_cluster_size));
  }
}

void answer(const Call& call, const SearchEngine& engine, const Model& model, const Clustering& clustering,
            const std::optional<Points>& queries) {
  const auto& [settings, tree, stabilities, selection] = clustering;
  call.figure("clusters", std::ssize(selection.chosen()));
  call.figure("noise", selection.noise_rows());
  write_departures(call, kOfRows, selection, tree.rows());
  write_hierarchy(call, model.hierarchy);
  write_condensed(call, selection, stabilities);
  explain(call, settings, selection);

  RawVector<Departure> placed;
  if (queries) {
    placed = place_queries(call, engine, model, tree, *queries);
    write_departures(call, kOfQueries, selection, placed);
  }
  if (call.wanted("memberships") && model.hierarchy.pairs) {
    const Phase phase(call, "memberships");
    const std::span<const Departure> departures = queries ? placed : tree.rows();
    const std::span<double> shares =
        make_memberships(call, std::ssize(departures), std::ssize(selection.chosen()),
                         cost_after_spanning_tree(call, engine, settings).bytes);
    find_memberships(call, engine, selection, *model.hierarchy.pairs, queries, departures, shares);
  }
}

}  // namespace

std::unique_ptr<Prepared> prepare(const Call& call, const SearchEngine& engine) {
  const Settings settings(call);
  auto model = std::make_unique<Model>(call, engine, settings.min_samples);
  model->clustering = std::make_unique<Clustering>(call, model->hierarchy.linkage, settings);
  if (call.has("points"))
    model->distinct_points =
        std::make_unique<DistinctPoints>(call, engine, model->points(), kernels::kManyQueries);
  return model;
}

void run(const Call& call, const SearchEngine& engine) {
  const Settings settings(call);
  const std::optional<Points> queries = kernels::read_queries(call);
  // Where min_samples is left out, it follows a min_cluster_size that may have changed since `prepare`.
  const Model* model = call.prepared<Model>();
  std::optional<Model> fresh;
  if (model == nullptr || (model->min_samples != settings.min_samples && !call.has("tree")))
    model = &fresh.emplace(call, engine, settings.min_samples);

  const Phase phase(call, "clusters");
  if (model->clustering && model->clustering->settings == settings) {
    answer(call, engine, *model, *model->clustering, queries);
  } else {
    answer(call, engine, *model, {call, model->hierarchy.linkage, settings}, queries);
  }
}

}  // namespace trivet::hdbscan
