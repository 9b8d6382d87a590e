#include "plugins/silhouette/driver.hpp"

#include <fmt/core.h>

#include <map>

#include "plugins/lib/distance/sums/silhouettes.hpp"
#include "trivet/abi.h"

namespace trivet::silhouette {
namespace {

// The rows that have a label.
struct Labelled {
  std::vector<std::int32_t> rows;
  std::vector<std::int32_t> clusters;
};

Labelled read_labels(const Call& call, Index rows) {
  const Column labels = call.table("labels")[0];
  if (labels.rows() != rows) {
    throw BadInput(fmt::format("there are {} labels for {} rows", labels.rows(), rows), {"labels"});
  }
  // Among numbers, -1 stands for no cluster, unless a classifier has made them.
  const trivet_role role = call.input("labels").role;
  const bool clusters = !labels.is_text() && role != TRIVET_ROLE_CLASSES;
  Index noise = 0;
  Labelled labelled;
  std::map<std::pair<double, Index>, std::int32_t> cluster_of;  // as doubles alone, ids past 2^53 would merge
  for (std::int32_t row = 0; row < rows; ++row) {
    if (labels.is_gap(row)) continue;
    if (clusters && labels[row] == -1) {
      ++noise;
      continue;
    }
    labelled.rows.push_back(row);
    const std::pair label{labels[row], labels.dtype() == TRIVET_INT64 ? labels.cells<Index>()[row] : 0};
    labelled.clusters.push_back(cluster_of.try_emplace(label, cluster_of.size()).first->second);
  }
  const bool in_doubt = noise > 0 && role != TRIVET_ROLE_CLUSTERS && role != TRIVET_ROLE_CLUSTERS_OR_NOISE;
  const std::string advice =
      in_doubt ? " -1 is read as no cluster; to keep it as a class, list the column in categorical." : "";
  if (cluster_of.size() < 2 || cluster_of.size() == labelled.rows.size()) {
    throw BadInput(
        fmt::format("a silhouette needs at least two clusters, and fewer clusters than rows; there "
                    "are {} in {} labelled rows{}.{}",
                    cluster_of.size(), labelled.rows.size(),
                    noise > 0 ? fmt::format(", beside {} of noise", noise) : "", advice),
        {"labels"});
  }
  if (noise > 0) call.note(fmt::format("{} of {} rows are noise, and are left out.{}", noise, rows, advice));
  if (const Index gaps = rows - noise - std::ssize(labelled.rows); gaps > 0)
    call.note(fmt::format("Rows left out for having no label: {}.", gaps));
  return labelled;
}

// The points, each row's label in growing vectors, and the output.
Index held_bytes(const kernels::PairShape& shape) { return shape.points_bytes + 28 * shape.rows; }

// A bound on the number of distinct labels. Reading them takes no time beside the pairs of their rows.
Index most_clusters(const Column& labels) {
  if (labels.is_text()) return std::ssize(labels.dictionary());
  double least = kInfinity;
  double most = -kInfinity;
  for (Index row = 0; row < labels.rows(); ++row) {
    if (labels.is_gap(row)) continue;
    if (labels[row] != std::floor(labels[row]) || std::abs(labels[row]) >= 0x1p53) return labels.rows();
    least = std::min(least, labels[row]);
    most = std::max(most, labels[row]);
  }
  return static_cast<Index>(std::clamp(most - least + 1, 0.0, static_cast<double>(labels.rows())));
}

}  // namespace

Declaration declare() {
  const std::string input = "points|distances";
  return {.name = "silhouette",
          .help = "Judges how well each row sits in its cluster, from -1 to 1",
          .inputs = {{.name = "points", .help = "The rows that were clustered"},
                     {.name = "distances",
                      .help = "The distances between the rows, square or condensed",
                      .form = TRIVET_FORM_DISTANCES,
                      .instead_of = "points"},
                     {.name = "labels",
                      .help = "Each row's cluster or class; rows with a gap, and noise (-1), are left out",
                      .form = TRIVET_FORM_LABELS,
                      .rows_of = input}},
          .parameters = {kernels::metric_parameter()},
          .outputs = {{"widths", "Each row's silhouette width", TRIVET_ROLE_NONE, input}},
          .figures = {{"mean", "The mean width"}},
          .distributed = true};
}

Estimate estimate(const Call& call, double pair_seconds, double column_seconds) {
  const kernels::PairShape shape(call);
  const auto rows = static_cast<double>(shape.rows);
  const double pair = pair_seconds + static_cast<double>(shape.columns) * column_seconds;
  return {.seconds = rows * rows * pair / call.communicator().ranks(),
          .bytes =
              held_bytes(shape) + kernels::silhouette_bytes(call, most_clusters(call.table("labels")[0]), 1)};
}

Estimate host_estimate(const Call& call) {
  // Fitted on Zen 5 with AVX-512.
  const double pair = !call.has("points") ? 1.8e-9 : call.text("metric") == "haversine" ? 14e-9 : 0.4e-9;
  // Wide rows are measured once for both directions.
  const double column = kernels::PairShape(call).columns >= 128 ? 0.022e-9 : 0.032e-9;
  return estimate(call, pair / call.workers(), column / call.workers());
}

void run(const Call& call, kernels::DistanceSumsMaker make_distance_sums) {
  const kernels::PairDistances all = kernels::PairDistances::of(call);
  const Labelled labelled = read_labels(call, all.size());
  const std::span<const std::int32_t> partition = labelled.clusters;
  const std::vector<double> widths =
      kernels::silhouette_widths(call, all.select(labelled.rows), {&partition, 1}, make_distance_sums,
                                 held_bytes(kernels::PairShape(call)))
          .front();
  const std::span<double> out = call.make_vector<double>("widths", all.size());
  std::ranges::fill(out, std::numeric_limits<double>::quiet_NaN());
  for (std::size_t i = 0; i < widths.size(); ++i) out[labelled.rows[i]] = widths[i];
  call.figure("mean", kernels::mean_width(widths));
}

}  // namespace trivet::silhouette
