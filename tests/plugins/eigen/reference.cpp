#include "tests/plugins/eigen/reference.hpp"

#include <gtest/gtest.h>

#include <Eigen/SparseCholesky>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <random>

namespace trivet::tests {
namespace {

using Vector = std::vector<double>;

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

double dot(const Vector& one, const Vector& other) {
  return std::inner_product(one.begin(), one.end(), other.begin(), 0.0);
}
double norm(const Vector& vector) { return std::sqrt(dot(vector, vector)); }

// A x, or |A| |x|.
Vector times(const Entries& matrix, const Vector& x, bool absolute = false) {
  Vector y(x.size());
  for (const auto& [row, column, value] : matrix) {
    y[row] += absolute ? std::abs(value * x[column]) : value * x[column];
  }
  return y;
}

// The negative pivots of A - shift B.
Index values_below(const Entries& stiffness, const Entries& mass, Index rows, double shift) {
  std::vector<Eigen::Triplet<double, Index>> terms;
  for (const auto& [row, column, value] : stiffness) terms.emplace_back(row, column, value);
  for (const auto& [row, column, value] : mass) terms.emplace_back(row, column, -shift * value);
  Eigen::SparseMatrix<double> shifted(rows, rows);
  shifted.setFromTriplets(terms.begin(), terms.end());
  const Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>> factor(shifted);
  EXPECT_EQ(factor.info(), Eigen::Success);
  return (factor.vectorD().array() < 0).count();
}

// The rounding of a Laplacian's zero mode, eps 1'|A|1 / 1'B1. It is 0 for a matrix whose entries do not add
// up to zero.
double zero_level(const Entries& stiffness, const Entries& mass, Index rows) {
  const Vector ones(rows, 1);
  const double magnitude = dot(ones, times(stiffness, ones, true));
  const bool laplacian = std::abs(dot(ones, times(stiffness, ones))) <= 1e-13 * magnitude;
  return laplacian ? kEpsilon * magnitude / dot(ones, times(mass, ones)) : 0;
}

// Returns how far the value may be from a true one.
double expect_pair(const Entries& stiffness, const Vector& x, const Vector& bx, double value, double reported,
                   double tolerance, double least_rounding) {
  Vector residual = times(stiffness, x);
  for (std::size_t i = 0; i < x.size(); ++i) residual[i] -= value * bx[i];
  const double rounding = std::max(kEpsilon * norm(times(stiffness, x, true)), least_rounding * norm(bx));
  EXPECT_LE(norm(residual),
            std::max(tolerance * std::abs(value) * norm(bx) + 8 * rounding, 1000 * rounding) + 1e-27);
  EXPECT_NEAR(reported, norm(residual), 8 * rounding + 1e-6 * reported + 1e-27);
  EXPECT_GE(std::ranges::max(x), -std::ranges::min(x));
  return (norm(residual) + 8 * rounding) / norm(bx);
}

Entries mass_of(const Request& request) {
  if (!request.inputs.contains("mass"))
    return entries_of(diagonal_matrix(Vector(request.inputs.at("matrix").rows, 1)));
  const Value& mass = request.inputs.at("mass");
  return entries_of(mass.kind == TRIVET_VECTOR ? diagonal_matrix(cells(mass)) : mass);
}

using Dense = std::vector<Vector>;

// The lower triangle becomes the Cholesky factor.
void factor_in_place(Dense& a) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      const double rest = a[i][j] - std::inner_product(a[i].begin(), a[i].begin() + j, a[j].begin(), 0.0);
      a[i][j] = i == j ? std::sqrt(rest) : rest / a[j][j];
    }
  }
}

// L^-1 b'.
Dense solved_transpose(const Dense& lower, Dense b) {
  Dense result = b;
  for (std::size_t row = 0; row < b.size(); ++row) {
    for (std::size_t i = 0; i < b.size(); ++i) {
      const double known = std::inner_product(lower[i].begin(), lower[i].begin() + i, b[row].begin(), 0.0);
      result[i][row] = b[row][i] = (b[row][i] - known) / lower[i][i];
    }
  }
  return result;
}

// One sweep of Jacobi's rotations. False if it found nothing to rotate.
bool sweep(Dense& a, double negligible) {
  bool rotated = false;
  for (std::size_t q = 1; q < a.size(); ++q) {
    for (std::size_t p = 0; p < q; ++p) {
      if (std::abs(a[p][q]) <= negligible) continue;
      rotated = true;
      const double angle = std::atan(2 * a[p][q] / (a[q][q] - a[p][p])) / 2;
      const auto turn = [c = std::cos(angle), s = std::sin(angle)](double& x, double& y) {
        const double turned = c * x - s * y;
        y = s * x + c * y;
        x = turned;
      };
      for (std::size_t i = 0; i < a.size(); ++i) turn(a[p][i], a[q][i]);
      for (Vector& row : a) turn(row[p], row[q]);
    }
  }
  return rotated;
}

}  // namespace

Value sparse(Index rows, const Entries& entries, Index columns) {
  Entries sorted = entries;
  std::ranges::stable_sort(sorted, {}, [](const Entry& entry) { return entry.row << 32 | entry.column; });
  Entries merged;
  for (const Entry& entry : sorted) {
    if (!merged.empty() && merged.back().row == entry.row && merged.back().column == entry.column) {
      merged.back().value += entry.value;
    } else {
      merged.push_back(entry);
    }
  }
  const Value matrix = Value::sparse(rows, columns < 0 ? rows : columns, std::ssize(merged));
  const Sparse view(matrix.cells_abi());
  std::ranges::fill(view.row_offsets, 0);
  for (std::size_t at = 0; at < merged.size(); ++at) {
    ++view.row_offsets[merged[at].row + 1];
    view.column_indices[at] = static_cast<std::int32_t>(merged[at].column);
    view.values[at] = merged[at].value;
  }
  std::partial_sum(view.row_offsets.begin(), view.row_offsets.end(), view.row_offsets.begin());
  return matrix;
}

Entries entries_of(const Value& matrix) {
  const Sparse view(matrix.cells_abi());
  Entries entries;
  for (Index row = 0; row < view.rows; ++row) {
    for (Index at = view.row_offsets[row]; at < view.row_offsets[row + 1]; ++at) {
      entries.push_back({row, view.column_indices[at], view.values[at]});
    }
  }
  return entries;
}

Value scaled(const Value& matrix, double factor) {
  Entries entries = entries_of(matrix);
  for (Entry& entry : entries) entry.value *= factor;
  return sparse(matrix.rows, entries);
}

Value diagonal_matrix(const std::vector<double>& cells) {
  Entries entries;
  for (Index i = 0; i < std::ssize(cells); ++i) entries.push_back({i, i, cells[i]});
  return sparse(std::ssize(cells), entries);
}

void link(Entries& entries, Index one, Index other, double weight) {
  entries.insert(entries.end(),
                 {{one, one, weight}, {other, other, weight}, {one, other, -weight}, {other, one, -weight}});
}

Value laplacian_of(const Value& graph) {
  Entries entries;
  for (const Entry& edge : entries_of(graph)) {
    if (edge.row < edge.column) link(entries, edge.row, edge.column);
  }
  return sparse(graph.rows, entries);
}

Value cycle_laplacian(Index rows) {
  Entries entries;
  for (Index i = 0; i < rows; ++i) link(entries, i, (i + 1) % rows);
  return sparse(rows, entries);
}

Value poisson(Index side) {
  Entries entries;
  for (Index i = 0; i < side * side * side; ++i) {
    entries.push_back({i, i, 6});
    for (const Index step : {Index{1}, side, side * side}) {
      if (i / step % side > 0) entries.insert(entries.end(), {{i, i - step, -1}, {i - step, i, -1}});
    }
  }
  return sparse(side * side * side, entries);
}

std::vector<double> poisson_values(Index side) {
  const auto line = [side](Index mode) {
    return 2 - 2 * std::cos(std::numbers::pi * static_cast<double>(mode + 1) / static_cast<double>(side + 1));
  };
  Vector values;
  for (Index i = 0; i < side * side * side; ++i) {
    values.push_back(line(i % side) + line(i / side % side) + line(i / side / side));
  }
  std::ranges::sort(values);
  return values;
}

// Each edge adds (u - v)'(I + g g')(u - v) for a random g, and every 50th node is tied to the ground.
Value random_stiffness(Index nodes, int node_size, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto reach = static_cast<std::uint64_t>(std::sqrt(nodes)) + 1;
  Entries entries;
  for (Index node = 0; node < nodes; ++node) {
    for (int edge = 0; edge < 3 && node > 0; ++edge) {
      const Index other = std::max<Index>(0, node - 1 - static_cast<Index>(random() % reach));
      Vector g(node_size);
      for (double& cell : g) cell = static_cast<double>(random() % 64 + 1) / 16;
      for (int cell = 0; cell < node_size * node_size; ++cell) {
        const int i = cell / node_size;
        const int j = cell % node_size;
        const double weight = (i == j ? 1 : 0) + g[i] * g[j];
        for (const Index u : {node, other}) {
          for (const Index v : {node, other}) {
            entries.push_back({u * node_size + i, v * node_size + j, u == v ? weight : -weight});
          }
        }
      }
    }
    for (Index i = node * node_size; i < (node + 1) * node_size && node % 50 == 0; ++i)
      entries.push_back({i, i, 1});
  }
  return sparse(nodes * node_size, entries);
}

// With A - below B = L L', the values of L^-1 B L^-T are 1 / (value - below).
std::vector<double> dense_values(Index rows, const Entries& stiffness, const Entries& mass, double below) {
  Dense shifted(rows, Vector(rows));
  Dense b = shifted;
  for (const auto& [row, column, value] : stiffness) shifted[row][column] += value;
  for (const auto& [row, column, value] : mass) {
    shifted[row][column] -= below * value;
    b[row][column] += value;
  }
  factor_in_place(shifted);
  Dense inverses = solved_transpose(shifted, solved_transpose(shifted, b));
  double largest = 0;
  for (const Vector& row : inverses) largest = std::max(largest, norm(row));
  while (sweep(inverses, kEpsilon * largest)) {
  }
  Vector values;
  for (Index i = 0; i < rows; ++i) {
    if (std::abs(inverses[i][i]) > 1e-12 * largest) values.push_back(below + 1 / inverses[i][i]);
  }
  std::ranges::sort(values);
  return values;
}

double expect_true_pairs(const Request& request, const Outcome& outcome) {
  const Index rows = request.inputs.at("matrix").rows;
  const Entries stiffness = entries_of(request.inputs.at("matrix"));
  const Entries mass = mass_of(request);
  const auto& parameters = request.parameters;
  const double tolerance =
      parameters.contains("tolerance") ? std::get<double>(parameters.at("tolerance")[0]) : 1e-6;
  const Vector values = cells(outcome.outputs.at("values"));
  const Value& vectors = outcome.outputs.at("vectors");
  EXPECT_TRUE(std::ranges::is_sorted(values));
  EXPECT_EQ(vectors.columns, std::ssize(values));
  if (!values.empty()) {
    EXPECT_EQ(number(outcome, "smallest"), values[0]);
  }

  std::vector<Vector> columns;
  double doubt = 0;
  const double least_rounding = zero_level(stiffness, mass, rows);
  for (Index j = 0; j < std::ssize(values); ++j) {
    SCOPED_TRACE("pair " + std::to_string(j));
    Vector& x = columns.emplace_back(rows);
    for (Index i = 0; i < rows; ++i) x[i] = vectors(i, j);
    const Vector bx = times(mass, x);
    doubt = std::max(doubt, expect_pair(stiffness, x, bx, values[j], outcome.outputs.at("residuals")(j),
                                        tolerance, least_rounding));
    const Vector weighted = parameters.contains("problem") ? times(stiffness, x) : bx;
    for (Index other = 0; other <= j; ++other)
      EXPECT_NEAR(dot(columns[other], weighted), other == j ? 1 : 0, 1e-9);
  }
  return doubt;
}

// Orthonormal vectors with small residuals show that many values to exist; the count shows no others.
void expect_smallest_pairs(const Request& request, const Outcome& outcome) {
  const Vector values = cells(outcome.outputs.at("values"));
  const auto& parameters = request.parameters;
  ASSERT_EQ(std::ssize(values), parameters.contains("k") ? std::get<Index>(parameters.at("k")[0]) : 1);
  const double doubt = expect_true_pairs(request, outcome);
  const Value& matrix = request.inputs.at("matrix");
  const double shift = values.back() - 8 * doubt - 1e-6 * std::abs(values.back());
  if (shift <= 0 && values.back() > -1e-4) return;  // all are zero modes
  EXPECT_EQ(values_below(entries_of(matrix), mass_of(request), matrix.rows, shift),
            std::ranges::count_if(values, [shift](double value) { return value < shift; }));
}

void expect_values(const Outcome& outcome, const std::vector<double>& expected, double share, double floor) {
  const Vector values = cells(outcome.outputs.at("values"));
  ASSERT_GE(expected.size(), values.size());
  for (std::size_t j = 0; j < values.size(); ++j) {
    EXPECT_NEAR(values[j], expected[j], std::max(share * std::abs(expected[j]), floor)) << "value " << j;
  }
}

}  // namespace trivet::tests
