#include "plugins/kmedoids/driver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "plugins/kmedoids/solver.hpp"
#include "plugins/kmedoids/swap_search.hpp"
#include "plugins/lib/distance/sums/silhouettes.hpp"

namespace trivet::kmedoids {
namespace {

// In the order given, without repeats.
std::vector<Index> values_of_k(const Call& call, Index rows) {
  std::vector<Index> values;
  for (const Index k : call.list<Index>("k")) {
    if (k < 1 || k > rows) {
      throw BadInput(fmt::format("k is {}, and must lie from 1 to the number of rows, {}", k, rows), {"k"});
    }
    if (std::ranges::find(values, k) == values.end()) values.push_back(k);
  }
  if (values.empty()) throw BadInput("this parameter is needed", {"k"});
  return values;
}

// Whether k is chosen from a list, by silhouettes. A list may repeat one value.
bool is_sweep(const Call& call) { return call.list<Index>("k").size() > 1; }

// What is held while the silhouettes are found: the problem, and each k's labels and distances.
Index solutions_bytes(const kernels::PairShape& shape, Index solutions) {
  return shape.points_bytes + shape.rows * (48 + 12 * solutions);
}

// One cluster has no silhouette, which is given as NaN.
std::vector<double> mean_silhouettes(const Call& call, const Problem& problem,
                                     const std::vector<Solution>& solutions,
                                     kernels::DistanceSumsMaker make_distance_sums) {
  const Phase phase(call, "silhouette");
  std::vector<std::span<const std::int32_t>> partitions(solutions.size());
  std::ranges::transform(solutions, partitions.begin(),
                         [](const Solution& each) { return std::span(each.labels); });
  const std::vector<std::vector<double>> widths =
      kernels::silhouette_widths(call, problem.rows(), partitions, make_distance_sums,
                                 solutions_bytes(kernels::PairShape(call), std::ssize(solutions)));
  std::vector<double> means(solutions.size());
  std::ranges::transform(widths, means.begin(), kernels::mean_width);
  return means;
}

void write_sweep(const Call& call, const std::vector<Solution>& solutions, const std::vector<double>& means) {
  const Table sweep =
      call.make_table("sweep", std::ssize(solutions),
                      {{"k", TRIVET_INT64}, {"silhouette"}, {"loss"}, {"swaps", TRIVET_INT64}});
  for (std::size_t i = 0; i < solutions.size(); ++i) {
    sweep[0].cells<Index>()[i] = std::ssize(solutions[i].medoids);
    sweep[1].cells<double>()[i] = means[i];
    sweep[2].cells<double>()[i] = solutions[i].loss.rounded();
    sweep[3].cells<Index>()[i] = solutions[i].swaps;
  }
}

void write_solution(const Call& call, const Problem& problem, const Solution& solution) {
  const Index rows = problem.rows().size();
  std::ranges::copy(solution.labels, call.make_vector<Index>("labels", rows).begin());
  for (const char* name : {"medoids", "centers"}) {
    std::ranges::copy(solution.medoids, call.make_vector<Index>(name, std::ssize(solution.medoids)).begin());
  }
  if (call.wanted("distances")) {
    const std::span<double> distances = call.make_vector<double>("distances", rows);
    for (Index row = 0; row < rows; ++row)
      distances[row] = problem.distance(solution.reduced[problem.site_of(row)]);
  }
  call.figure("loss", solution.loss.rounded());
  call.figure("swaps", solution.swaps);
}

// What the swaps take, besides the tables of bounds and the stored matrix.
Index working_bytes(const Call& call) {
  // A row's weights, its places in a few lists, and its distance from a few candidates.
  constexpr Index kRowBytes = 200;
  // For each k: a row's two nearest medoids, in the clustering and in its bounds, its run and its label.
  constexpr Index kRowBytesOfK = 130;
  // A cell's copy in float64 tiles, and two on the 16-bit grid.
  constexpr Index kCellBytes = 12;
  // Its cost of removal, and what a candidate leaves of that in a growing vector.
  constexpr Index kMedoidBytes = 4 * Index{sizeof(ExactSum)};
  // The terms of a run in two scorers, for each k.
  constexpr Index kWorkerBytes = 32 << 10;
  const kernels::PairShape shape(call);
  const std::vector<Index> values = values_of_k(call, shape.rows);
  const Index medoids = std::max(std::ranges::max(values), kMostMedoidsTogether);
  // Each worker may pack one tile of 64 rows more.
  const Index packed_rows = shape.rows + 64 * Index{call.workers()};
  return shape.points_bytes + shape.rows * (kRowBytes + kRowBytesOfK * std::ssize(values)) +
         packed_rows * shape.columns * kCellBytes + medoids * kMedoidBytes +
         call.workers() * kWorkerBytes * std::ssize(values);
}

// Two tables get a quarter of the spare memory each. They hold a block of candidates at least. A run is much
// slower unless they hold all, so the need counts on that wherever it adds little.
Index least_table_bytes(const std::vector<Index>& values, Index rows) {
  constexpr Index kAffordableColumns = 16;
  const Index together = std::min(std::reduce(values.begin(), values.end()), kMostMedoidsTogether);
  const Index columns = std::max(std::ranges::max(values), together) + std::ssize(values);
  const Index whole = columns <= kAffordableColumns ? 2 * rows : 0;
  return 2 * (whole + 2 * SwapSearch::kWidestBlock) * columns * Index{sizeof(double)};
}

Index least_bytes(const Call& call, const kernels::PairShape& shape, const std::vector<Index>& values) {
  const Index swapping = working_bytes(call) + least_table_bytes(values, shape.rows);
  if (!is_sweep(call)) return swapping;
  Index groups = 1;  // of the rows that no value of k separates
  for (const Index k : values) groups = std::min(shape.rows, groups * k);
  return std::max(swapping, solutions_bytes(shape, std::ssize(values)) +
                                kernels::silhouette_bytes(call, groups, std::ssize(values)));
}

}  // namespace

Index spare_bytes(const Call& call) { return call.memory_bytes() - working_bytes(call); }

Declaration declare() {
  const std::string input = "points|distances";
  return {
      .name = "kmedoids",
      .help = "Chooses the k rows that best stand for all rows, by exact PAM or FasterPAM",
      .inputs = {{.name = "points", .help = "The rows to cluster"},
                 {.name = "distances",
                  .help = "The distances between the rows, square or condensed",
                  .form = TRIVET_FORM_DISTANCES,
                  .instead_of = "points"},
                 {.name = "weights",
                  .help = "How much each row counts in the loss",
                  .form = TRIVET_FORM_COLUMN,
                  .flags = TRIVET_OPTIONAL,
                  .rows_of = input}},
      .parameters = {{.name = "k",
                      .help = "The number of clusters; of a list, the one with the best mean silhouette",
                      .flags = TRIVET_LIST,
                      .least = 1},
                     kernels::metric_parameter(),
                     {.name = "method",
                      .help = "pam builds a start and always makes the best swap; fasterpam starts at random "
                              "and makes the first swap that gains",
                      .type = TRIVET_TEXT,
                      .choices = {"pam", "fasterpam"},
                      .fallback = "pam"},
                     {.name = "seed",
                      .help = "Fixes the random starts, and fasterpam's order of candidates",
                      .least = 0,
                      .fallback = Index{0}},
                     {.name = "restarts",
                      .help = "How many starts to try, keeping the least loss; pam's later starts are random",
                      .least = 1,
                      .fallback = Index{1}}},
      .outputs = {{"labels", "Each row's cluster", TRIVET_ROLE_CLUSTERS, input},
                  {"medoids", "Each cluster's medoid, as a row number", TRIVET_ROLE_ROW_NUMBERS, "", input},
                  {"centers", "Each cluster's medoid, as a row", TRIVET_ROLE_CENTERS, "", input},
                  {"distances", "From each row to its medoid", TRIVET_ROLE_NONE, input},
                  {"sweep", "For each k tried: the mean silhouette, the loss and the swaps",
                   TRIVET_ROLE_CURVE}},
      .figures = {{"loss", "The weighted sum of the rows' distances to their medoids"},
                  {"swaps", "How many swaps followed the start"},
                  {"k", "The k that was chosen from a list"},
                  {"silhouette", "The mean silhouette of the chosen k"}},
      .distributed = true};
}

Estimate estimate(const Call& call, const Costs& costs) {
  // Fitted to measured runs:
  constexpr double kPasses = 4;           // over all pairs, by a start and its swaps
  constexpr double kFurtherShare = 0.55;  // of those passes, for each further k
  constexpr double kStepsOfMedoid = 3;    // one to add it, and two swaps
  constexpr double kSiteSeconds = 6e-9;   // the driver's work on a site in a step
  constexpr double kExactRows = 400;    // making the grid and scoring contenders, in rows of exact distances
  constexpr double kHaversineCost = 4;  // of a pair, in other exact pairs
  const kernels::PairShape shape(call);
  const std::vector<Index> values = values_of_k(call, shape.rows);
  if (!is_sweep(call)) call.will_not_make("sweep");
  const auto rows = static_cast<double>(shape.rows);
  const auto columns = static_cast<double>(shape.columns);
  const std::string metric = call.text("metric");
  const double exact =
      costs.exact_pair * (metric == "haversine" ? kHaversineCost : 1) + columns * costs.exact_column;
  const bool grid = metric == "euclidean" || metric == "cosine";
  const double pair = shape.columns == 0 ? costs.given_pair
                      : grid             ? costs.grid_pair + columns * costs.grid_column
                                         : exact;
  const double runs = (1 + kFurtherShare * static_cast<double>(std::ssize(values) - 1)) *
                      static_cast<double>(call.integer("restarts"));
  const double pairs = rows * rows / call.communicator().ranks();
  // Storing measures a pair of sites once.
  const bool fits = 4 * pairs <= static_cast<double>(call.memory_bytes());
  const double measured = runs * kPasses * pair;
  double seconds =
      pairs * (fits ? std::min(measured, pair / 2 + runs * kPasses * costs.stored_pair) : measured);
  for (const Index k : values) {
    const double steps =
        kStepsOfMedoid * static_cast<double>(k) * static_cast<double>(call.integer("restarts"));
    seconds += steps * (costs.step + rows * kSiteSeconds) + kExactRows * rows * columns * costs.exact_column;
  }
  if (is_sweep(call)) seconds += pairs * exact;
  return {.seconds = seconds, .bytes = least_bytes(call, shape, values)};
}

void run(const Call& call, KernelsMaker make_kernels, kernels::DistanceSumsMaker make_distance_sums) {
  const Problem problem(call);
  const std::vector<Index> values = values_of_k(call, problem.rows().size());
  const std::vector<Solution> solutions = solve(call, problem, *make_kernels(call, problem), values);
  if (!is_sweep(call)) {
    write_solution(call, problem, solutions.front());
    return;
  }
  const std::vector<double> means = mean_silhouettes(call, problem, solutions, make_distance_sums);
  const auto best =
      std::ranges::max_element(means, {}, [](double mean) { return std::isnan(mean) ? -2 : mean; });
  const Solution& chosen = solutions[best - means.begin()];
  write_solution(call, problem, chosen);
  write_sweep(call, solutions, means);
  call.figure("k", Index{std::ssize(chosen.medoids)});
  call.figure("silhouette", *best);
}

}  // namespace trivet::kmedoids
