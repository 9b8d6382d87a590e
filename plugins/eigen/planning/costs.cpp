// The rates are those of one Zen 5 core, fitted to solids and grids of 40,000 to 1,000,000 rows. Only their
// ratios decide anything.
#include "plugins/eigen/planning/costs.hpp"

#include <algorithm>
#include <cmath>

namespace trivet::eigen {
namespace {

constexpr double kNano = 1e-9;
constexpr double kCell = sizeof(double);

// The dense eigensolver holds its input, its reflectors, three matrices' worth of rotations and its vectors.
constexpr double kEigensolverMatrices = 7;
// A Rayleigh-Ritz step also holds the pencil, the basis twice and the projection; the allocator keeps two
// more.
constexpr double kRayleighRitzMatrices = 15;

}  // namespace

// Pair k converges by its distance from the first value outside the block, so guard vectors save steps. A
// solve with a factor is bound by reading the factor, which makes them nearly free.
int block_width(int k, bool factored) {
  return k + (factored ? std::clamp(k * 3 / 5, 3, 8 + k / 5) : std::max(1, k / 6));
}

// Narrow blocks need the fewest vectors, and wide ones make the best use of each pass over them. A block must
// also be wider than a value is repeated: up to 3 times among the lowest 16 of a cube, and then 6.
KrylovShape::KrylovShape(std::int64_t rows, int k)
    : width(k <= 16 ? 4 : (k <= 160 ? 8 : 16)),
      least(2 * k + 5 * width),
      most(static_cast<int>(std::min<std::int64_t>(rows, 4 * k + 24 * width))),
      // Of 3 k vectors, a check takes (3 k)^3 / 8 ns, and a step about 3 k ns for each row.
      dear_checks(std::int64_t{k} * k > rows) {
  if (dear_checks) least += 3 * k / 4;
}

// Memory bandwidth keeps many workers from adding up.
CostModel::CostModel(const Workload& workload) : work_(workload), cores_(std::pow(workload.workers, 0.8)) {
  // Scalar problems seldom have more entries in a row than the 27 of a trilinear element.
  if (work_.node_size == 0) work_.node_size = work_.entries > 40 * work_.rows ? 3 : 1;
}

CostModel CostModel::with_least_width(int width) const {
  CostModel wider = *this;
  wider.work_.least_width = width;
  return wider;
}

// QR iteration runs on one thread, as does all else at small orders.
double CostModel::dense_seconds(double rows, int workers) {
  return kNano * rows * rows * (25 + 0.2 * rows / std::clamp(rows / 200, 1.0, std::pow(workers, 0.8)));
}

double CostModel::dense_bytes(double rows) { return (kEigensolverMatrices + 4) * kCell * rows * rows; }

double CostModel::matrix_bytes() const { return 12 * work_.entries + 8 * work_.rows; }

// X, P, W and the residuals; with a mass, also B X and B W. Conjugate gradients keep five vectors, and the
// pairs found twice, until a last Rayleigh-Ritz step takes three blocks more.
double CostModel::block_bytes(bool factored) const {
  const double blocks = (work_.by_lobpcg ? 4 : 5) + (work_.has_mass ? (work_.by_lobpcg ? 2 : 3) : 0);
  const double vectors = work_.by_lobpcg ? width(factored, work_.has_start) : work_.k + 2;
  return blocks * kCell * vectors * work_.rows / work_.ranks;
}

// What every rank holds for all rows: diagonals, components, the start, and a vector under inspection.
// Several ranks also hold their rows' columns, renumbered.
double CostModel::row_bytes() const {
  const double start = work_.has_start ? 2 * kCell * block_width(work_.k, true) : 0;
  return ((work_.has_mass ? 96 : 64) + start) * work_.rows +
         (work_.ranks > 1 ? 8 * work_.entries / work_.ranks + 32 * work_.rows : 0);
}

// A sum over rows is made in up to 128 pieces of 256 rows or more, which have 2^21 cells in all if 8 pieces
// allow it.
double CostModel::solver_bytes(bool factored) const {
  const double order = work_.by_lobpcg ? 3 * width(factored, true) : work_.k + 1;
  const double sums = order * order * 2 / 3;
  const double pieces = std::min(std::clamp(0x1p21 / sums, 8.0, 128.0), work_.rows / 256 + 1) + work_.workers;
  const double dense = kCell * (kRayleighRitzMatrices * order * order + pieces * sums);
  // A block that grows is held twice for a moment, and a GPU's vectors pass through the host.
  return row_bytes() + dense + block_bytes(factored) * (work_.on_host ? 1.25 : 0.25);
}

int CostModel::width(bool factored, bool with_start) const {
  return std::max(work_.least_width, (with_start ? block_width_with_start : block_width)(work_.k, factored));
}

double CostModel::columns(bool factored) const { return work_.by_lobpcg ? width(factored, false) : 1; }
double CostModel::solves() const { return work_.by_lobpcg ? 1 : 2 * work_.k; }

// An H100 streams as fast as about 80 cores, and a kernel costs it 10 microseconds.
double CostModel::on_device(double core_seconds, double launches) const {
  return work_.on_host ? core_seconds / cores_ : core_seconds / 80 + launches * 1e-5;
}

// Two sparse products, the passes over the blocks, and the Rayleigh-Ritz problem.
double CostModel::solver_step(bool factored) const {
  const double m = columns(factored);
  const double products = 2 * work_.entries * (0.35 + 0.025 * m);
  const double passes = work_.rows * (12 + m * (7 + 0.3 * m));
  return on_device(kNano * (products + passes), 12) + 2 * dense_seconds(3 * m, work_.workers);
}

// The first cuts are made by one worker each.
double CostModel::ordering_seconds() const {
  const double size = std::max<double>(work_.node_size, work_.run_length);
  const double nodes = work_.rows / size;
  const double edges = work_.entries / (size * size);
  const double levels = std::max(1.0, std::log2(nodes / 64));
  return kNano * (10 * edges + 120 * nodes) * (1.5 + levels / cores_);
}

// The graph, the halves that it is cut into, and the coarser graphs with their weights.
double CostModel::ordering_bytes() const {
  const double size = std::max<double>(work_.node_size, work_.run_length);
  return row_bytes() + 32 * work_.entries / (size * size) + 128 * work_.rows / size;
}

double CostModel::band_seconds(double entries) { return 16 * kNano * entries; }

// A diagonal takes about as many steps as a path across the mesh has nodes, many times over.
Forecast CostModel::jacobi() const {
  return {0, solver_step(false), solves() * 20 * std::cbrt(work_.rows),
          solver_bytes(false) + kCell * work_.rows};
}

// It holds the two triangles, in arrays that grew by doubling. Before that it cuts the graph, whose nodes may
// be single rows.
Forecast CostModel::ssor() const {
  Forecast result = jacobi();
  result.bytes = std::max(result.bytes + 24 * work_.entries / work_.ranks, row_bytes() + 32 * work_.entries) +
                 128 * work_.rows;
  return result;
}

double CostModel::polynomial_product() const {
  return std::ceil(columns(false) / 8) * on_device(kNano * (0.35 * work_.entries + 1.5 * work_.rows), 1);
}

// Its vectors are held only while it is applied, when the solver neither inspects a vector nor widens a
// block. A GPU's entries pass through the host.
Forecast CostModel::chebyshev() const {
  Forecast result = jacobi();
  result.step_seconds += kInverseDegree * polynomial_product();
  result.steps /= kInverseDegree;
  result.bytes += work_.on_host ? 2 * kCell * work_.rows : 4 * work_.entries + 56 * work_.rows;
  return result;
}

double CostModel::amg_level_bytes() const {
  return (12 * work_.entries + 250 * work_.rows) / work_.ranks + 1e6;
}

Forecast CostModel::amg() const {
  const bool solid = work_.node_size > 1;
  const double m = columns(false);
  const double cycle = kNano * (work_.entries * (1.2 + 0.08 * m) + work_.rows * 4 * m);
  const double coarsest =
      3 * kCell * std::pow(std::min(work_.rows, 400.0), 2);  // a dense level, while it is factored
  const double setup = kNano * (80 * work_.entries + 500 * work_.rows) + 1e-3;
  return {work_.on_host ? setup / cores_ : setup / cores_ / 2, solver_step(false) + on_device(cycle, 40),
          solves() * (solid ? 22 : 14) * (work_.k > 1 ? 1.3 : 1),
          solver_bytes(false) + coarsest + amg_level_bytes() +
              (150 + (work_.on_host ? 16 * m : 0)) * work_.rows / work_.ranks};
}

// Its cells and the vectors of a solve; for each row the ordering, and the lists of the panels' rows and
// updates; and each worker's room for a panel.
double CostModel::factor_bytes(FactorSize size, int cell_bytes, double columns) const {
  const double cells = cell_bytes * (1.4 * size.entries + 1.5 * (columns + 8) * work_.rows);
  return (cells + 160 * work_.rows) / work_.ranks + ordering_bytes() / 4 +
         work_.workers * (4 * work_.rows + 3e5);
}

// Stored zeros and the square diagonal blocks add a quarter to the factor.
Forecast CostModel::cholesky(FactorSize size, int cell_bytes) const {
  const double m = columns(true);
  const double bytes = 1.25 * size.entries * cell_bytes;
  const double setup =
      kNano * (size.operations * cell_bytes / 700 + 1.3 * bytes + 8 * work_.entries + 200 * work_.rows);
  const double solve = kNano * (bytes * (0.09 + 0.003 * m) + work_.rows * (40 + 2 * m));
  const double transfers = work_.on_host ? 0 : 1.5 * kNano * work_.rows * m;
  return {setup / cores_, solver_step(true) + solve / cores_ + transfers, solves() * (work_.k > 1 ? 10 : 7),
          solver_bytes(true) + factor_bytes(size, cell_bytes, m)};
}

// A step solves, makes five passes over a few blocks, and two over the basis. T is solved about three times.
Forecast CostModel::lanczos(FactorSize size) const {
  const KrylovShape shape(static_cast<std::int64_t>(work_.rows), work_.k);
  const double vectors = 2.6 * work_.k + 10 * shape.width;
  const double m = shape.width;
  const double bytes = 1.25 * size.entries * sizeof(double);
  const double solve = bytes * (0.09 + 0.003 * m) + work_.rows * (40 + 2 * m);
  const double passes = work_.rows * (m * 8 + vectors * (0.5 + 0.03 * m));
  const Forecast factor = cholesky(size, sizeof(double));
  const double basis = kCell * (shape.most + 2.0 * work_.k) * work_.rows / work_.ranks;
  const double projection = (kEigensolverMatrices + 2) * kCell * shape.most * shape.most;
  return {factor.setup_seconds + dense_seconds(vectors, work_.workers), kNano * (solve + passes) / cores_,
          vectors / m,
          std::max(row_bytes() + factor_bytes(size, sizeof(double), m) + basis + projection, factor.bytes)};
}

// A cube's fill is about the worst that a mesh has.
double CostModel::likely_factor_seconds() const {
  const FactorSize cube{5 * std::pow(work_.rows, 4.0 / 3) * work_.node_size,
                        4 * work_.rows * work_.rows * work_.node_size};
  return ordering_seconds() + lanczos(cube).seconds();
}

double CostModel::likely_seconds() const {
  double seconds = amg().seconds();
  if (work_.on_host && work_.by_lobpcg) seconds = std::min(seconds, likely_factor_seconds());
  return seconds + 4 * kNano * work_.entries / cores_;
}

}  // namespace trivet::eigen
