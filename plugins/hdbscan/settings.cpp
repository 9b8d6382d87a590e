#include "plugins/hdbscan/settings.hpp"

#include <fmt/core.h>

#include <cmath>

#include "plugins/lib/search/queries.hpp"

namespace trivet::hdbscan {
namespace {

void check_within_rows(const char* name, Index size, Index rows) {
  if (size <= rows) return;
  throw BadInput(fmt::format("{} is {}, but there {} only {} row{}. Lower it, or give more rows.", name, size,
                             rows == 1 ? "is" : "are", rows, rows == 1 ? "" : "s"),
                 {name});
}

void check_inputs_go_together(const Call& call) {
  if (call.has("core_distances") && !call.has("tree"))
    throw BadInput("these serve only beside a saved tree. Give that too, or leave them out.",
                   {"core_distances"});
  if (!call.has("queries")) return;
  if (!call.has("points"))
    throw BadInput("queries are placed by their distances to the points. Give the points.", {"queries"});
  if (call.has("tree") && !(call.has("core_distances") && call.has("min_samples"))) {
    throw BadInput(
        "a saved tree alone cannot place queries. Give also the core_distances and the min_samples of the "
        "run "
        "that made it.",
        {"queries"});
  }
}

Index row_count(const Call& call) {
  const char* name = call.has("points") ? "points" : call.has("distances") ? "distances" : "tree";
  const Index leaves = call.has("tree") ? call.input("tree").rows + 1 : 0;
  const Index rows = call.has("points") || call.has("distances") ? call.input(name).rows : leaves;
  kernels::check_row_count(rows, name);
  if (call.has("tree") && leaves != rows) {
    throw BadInput(
        fmt::format("the tree has {} leaves, but there are {} rows. Give the {} that it was made from.",
                    leaves, rows, name),
        {"tree"});
  }
  return rows;
}

Index min_samples_of(const Call& call, Index rows) {
  const char* name = call.has("min_samples") ? "min_samples" : "min_cluster_size";
  check_within_rows(name, call.integer(name), rows);
  return call.integer(name);
}

}  // namespace

Settings::Settings(const Call& call)
    : rows(row_count(call)),
      min_cluster_size(call.integer("min_cluster_size")),
      min_samples(min_samples_of(call, rows)),
      max_cluster_size(call.has("max_cluster_size") ? call.integer("max_cluster_size") : rows),
      chooses_leaves(call.text("selection") == "leaf"),
      selection_distance(call.real("selection_distance")),
      allow_single_cluster(call.boolean("allow_single_cluster")) {
  check_inputs_go_together(call);
  check_within_rows("min_cluster_size", min_cluster_size, rows);
  if (max_cluster_size < min_cluster_size) {
    throw BadInput(fmt::format("max_cluster_size is {}, but min_cluster_size is {}, so no cluster fits both. "
                               "Raise the one, or lower the other.",
                               max_cluster_size, min_cluster_size),
                   {"max_cluster_size"});
  }
  if (!std::isfinite(selection_distance))
    throw BadInput("selection_distance is not finite. Give a distance, or 0 for none.",
                   {"selection_distance"});
}

}  // namespace trivet::hdbscan
