#include "plugins/eigen/host/cpu_kernels.hpp"

#include <algorithm>

#include "plugins/eigen/host/row_kernels.hpp"
#include "plugins/eigen/preconditioners/amg/amg.hpp"
#include "plugins/eigen/preconditioners/ssor/host_ssor.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::eigen {
namespace {

// Two packed tiles of 48 columns then fill half of a first-level cache.
constexpr Index kTileRows = 32;
// A small matrix with more cells than this leaves that cache anyway, and more rows share each pass over it.
constexpr Index kManyCells = 8192;
constexpr Index kTallTileRows = 128;
// Vectors of one column are read several times in pieces that stay in that cache.
constexpr Index kColumnTileRows = 512;
constexpr Index kNarrowTileRows = 256;  // likewise

class SparseOperator : public Operator {
 public:
  SparseOperator(const Device& device, const Csr& matrix)
      : device_(device),
        matrix_(matrix),
        grain_(std::max<Index>(kPieceEntries * matrix.rows / (matrix.entries() + 1) / kSharedRows, 1) *
               kSharedRows),
        shared_(matrix.rows) {
    if (matrix.value_starts == nullptr) matrix_.value_starts = matrix.offsets;
    device.for_ranges(matrix.rows, grain_, [&](Range rows, int /*worker*/) {
      for (Index row = rows.begin; row < rows.end; row += shared_[row] != 0 ? kSharedRows : 1) {
        shared_[row] = row + kSharedRows <= rows.end && continues(row) && continues(row + 1);
      }
    });
  }

  void multiply(Block x, Block y) override {
    device_.for_ranges(matrix_.rows, grain_, [&](Range rows, int /*worker*/) {
      multiply_rows(matrix_, shared_.data(), rows, x, y);
    });
  }

 private:
  // A wide block passes over a piece of the matrix several times, so that piece fits the second-level cache.
  static constexpr Index kPieceEntries = 40000;

  // Whether the next row has the same columns, and its values follow this one's.
  [[nodiscard]] bool continues(Index row) const {
    const auto columns = matrix_.columns_of(row);
    return std::ranges::equal(columns, matrix_.columns_of(row + 1)) &&
           matrix_.value_starts[row + 1] == matrix_.value_starts[row] + std::ssize(columns);
  }

  Device device_;
  Csr matrix_;
  Index grain_;
  std::vector<std::uint8_t> shared_;
};

bool single_columns(Blocks blocks) { return total_columns(blocks) == std::ssize(blocks); }

// Room for a tile of blocks side by side. Its rows are whole cache lines, filled up with zeros.
struct Tile {
  Tile(Blocks packed, Index rows)
      : blocks(packed), step((total_columns(packed) + 7) / 8 * 8), cells(rows * step + kReadAhead) {
    std::ranges::fill(cells, 0);
  }
  const double* of(Range rows) {
    pack_rows(blocks, rows, cells.data(), step);
    return cells.data();
  }

  Blocks blocks;
  Index step;
  RawVector<double> cells;
};

template <class Body>
void for_tiles(Range rows, Index tile_rows, const Body& body) {
  for (Index first = rows.begin; first < rows.end; first += tile_rows) {
    body(Range{first, std::min(first + tile_rows, rows.end)});
  }
}

Index tile_rows_for(Index height, Index width) {
  return height * width > kManyCells ? kTallTileRows : kTileRows;
}

// Rows in a piece of a pass that multiplies each by so many cells: about 30 microseconds of work, or more.
Index grain_for(Index cells) {
  return std::clamp<Index>((Index{1} << 20) / cells / kTallTileRows * kTallTileRows, 2 * kTallTileRows,
                           kRowGrain);
}

// The coefficients of some columns of one block.
struct Strip {
  Block block;
  Range columns;
  std::vector<double> weights;
};

std::vector<Strip> in_strips(const DenseMatrix& coefficients, Blocks out) {
  std::vector<Strip> strips;
  const double* first = coefficients.cells.data();
  for (const Block& block : out) {
    for_tiles({0, block.columns}, cached_columns(coefficients.rows), [&](Range columns) {
      std::vector<double> weights(coefficients.rows * columns.size() + kReadAhead);
      for (Index row = 0; row < coefficients.rows; ++row) {
        std::copy_n(first + row * coefficients.columns + columns.begin, columns.size(),
                    &weights[row * columns.size()]);
      }
      strips.push_back({block, columns, std::move(weights)});
    });
    first += block.columns;
  }
  return strips;
}

void add_gram(Blocks left, Blocks right, Range rows, double* sums) {
  if (single_columns(left) && single_columns(right)) {
    for_tiles(rows, kColumnTileRows, [&](Range tile) { add_dot_products(left, right, tile, sums); });
    return;
  }
  if (are_narrow(right)) {
    for_tiles(rows, kNarrowTileRows, [&](Range tile) { add_narrow_gram(left, right, tile, sums); });
    return;
  }
  const Index height = total_columns(left);
  const Index width = total_columns(right);
  const Index tile_rows = tile_rows_for(height, width);
  Tile one(left, tile_rows);
  Tile other(right, tile_rows);
  RawVector<double> padded(one.step * other.step + kReadAhead);
  std::ranges::fill(padded, 0);
  const Index strip = cached_columns(tile_rows);
  for_tiles(rows, tile_rows, [&](Range tile) {
    const Strided<double> transposed{one.of(tile), 1, one.step};
    const double* cells = other.of(tile);
    for_tiles({0, width}, strip, [&](Range columns) {
      multiply(Product<double>{one.step,
                               columns.size(),
                               tile.size(),
                               transposed,
                               {cells + columns.begin, other.step},
                               {padded.data() + columns.begin, other.step},
                               Store::kAdd});
    });
  });
  for (Index i = 0; i < height; ++i) std::copy_n(&padded[i * other.step], width, sums + i * width);
}

// ax -= bx diag(values) on some rows; adds the squares of both to `sums`. Several rows are taken as one long
// row, so that the compiler's vectors are full for any number of columns.
void subtract_scaled(Block ax, Block bx, std::span<const double> values, Range rows, double* sums) {
  constexpr Index kLongRow = 128;
  const Index m = ax.columns;
  const Index period = (kLongRow + m - 1) / m * m;
  std::vector<double> repeated(period);
  std::vector<double> residual(period);
  std::vector<double> weighted(period);
  for (Index j = 0; j < period; ++j) repeated[j] = values[j % m];
  for_tiles({rows.begin * m, rows.end * m}, period, [&](Range cells) {
    double* __restrict r = ax.data + cells.begin;
    const double* __restrict b = bx.data + cells.begin;
    for (Index j = 0; j < cells.size(); ++j) {
      r[j] -= repeated[j] * b[j];
      residual[j] += r[j] * r[j];
      weighted[j] += b[j] * b[j];
    }
  });
  for (Index j = 0; j < period; ++j) {
    sums[j % m] += residual[j];
    sums[m + j % m] += weighted[j];
  }
}

class CpuKernels : public Kernels {
 public:
  explicit CpuKernels(const Device& device) : device_(device) {}

  [[nodiscard]] bool in_host_memory() const override { return true; }

  std::shared_ptr<double> allocate(Index cells) override {
    return {static_cast<double*>(allocate_aligned((cells + kReadAhead) * sizeof(double))), std::free};
  }
  void upload(const double* host, Block to) override { copy(host, to.data, to); }
  void download(Block from, double* host) override { copy(from.data, host, from); }

  void fill_random(Block x, std::uint64_t seed) override {
    for_rows(x.rows, [&](Range rows) {
      for (Index cell = rows.begin * x.columns; cell < rows.end * x.columns; ++cell) {
        x.data[cell] = random_cell(seed, cell);
      }
    });
  }

  std::unique_ptr<Operator> load(const Csr& matrix) override {
    return std::make_unique<SparseOperator>(device_, matrix);
  }
  std::unique_ptr<Preconditioner> amg(const Call& call, const Csr& matrix,
                                      const RowDistribution& rows) override {
    return amg::on_host(call, matrix, rows);
  }
  std::unique_ptr<Preconditioner> ssor(const BorderedMatrix& matrix, double omega) override {
    return host_ssor(device_, matrix, omega);
  }

  DenseMatrix gram(Blocks left, Blocks right) override {
    DenseMatrix result(total_columns(left), total_columns(right));
    result.cells = sum_over_rows(left.front().rows, std::ssize(result.cells),
                                 [&](Range rows, double* sums) { add_gram(left, right, rows, sums); });
    return result;
  }

  void combine(Blocks in, const DenseMatrix& coefficients, Blocks out) override {
    if (single_columns(in) && coefficients.columns == 1) {
      for_rows(in.front().rows,
               [&](Range rows) { add_up_columns(in, coefficients.cells.data(), rows, out.front()); });
      return;
    }
    if (are_narrow(out)) {
      std::vector<double> weights = coefficients.cells;
      weights.resize(weights.size() + kReadAhead);
      device_.for_ranges(in.front().rows, grain_for(std::ssize(weights)),
                         [&](Range rows, int /*worker*/) { combine_narrow(in, weights.data(), rows, out); });
      return;
    }
    const std::vector<Strip> strips = in_strips(coefficients, out);
    const Index tile_rows = tile_rows_for(coefficients.rows, coefficients.columns);
    device_.for_ranges(
        in.front().rows, grain_for(std::ssize(coefficients.cells)), [&](Range rows, int /*worker*/) {
          Tile packed(in, tile_rows);
          for_tiles(rows, tile_rows, [&](Range tile) {
            const Strided<double> cells{packed.of(tile), packed.step};
            for (const auto& [block, columns, weights] : strips) {
              multiply(
                  Product<double>{tile.size(),
                                  columns.size(),
                                  coefficients.rows,
                                  cells,
                                  {weights.data(), columns.size()},
                                  {block.data + tile.begin * block.columns + columns.begin, block.columns}});
            }
          });
        });
  }

  ResidualSquares residuals(Block ax, Block bx, std::span<const double> values) override {
    const std::vector<double> both =
        sum_over_rows(ax.rows, 2 * Index{ax.columns},
                      [&](Range rows, double* sums) { subtract_scaled(ax, bx, values, rows, sums); });
    return {{both.begin(), both.begin() + ax.columns}, {both.begin() + ax.columns, both.end()}};
  }

  void pick(Block in, std::span<const Pick> picks, Block weights, Block out) override {
    for_rows(in.rows, [&](Range rows) {
      double* to = out.data + rows.begin * out.columns;
      for (Index row = rows.begin; row < rows.end; ++row) {
        const double weight = weights.data != nullptr ? weights.data[row] : 1;
        for (const Pick& one : picks) *to++ = weight * one.factor * in.data[row * in.columns + one.column];
      }
    });
  }

 private:
  template <class Body>
  void for_rows(Index count, const Body& body) const {
    device_.for_ranges(count, kRowGrain, [&](Range rows, int /*worker*/) { body(rows); });
  }

  void copy(const double* from, double* to, Block shape) const {
    for_rows(shape.rows, [&](Range rows) {
      std::copy_n(from + rows.begin * shape.columns, rows.size() * shape.columns,
                  to + rows.begin * shape.columns);
    });
  }

  // Every sum over rows is made here: body(rows, sums) adds a piece's terms to `count` zeros.
  template <class Body>
  std::vector<double> sum_over_rows(Index rows, Index count, const Body& body) const {
    constexpr Index kMostSums = 1 << 21;  // in all pieces
    const Index most_pieces = std::clamp<Index>(kMostSums / count, 8, 128);
    const Index grain = std::max(grain_for(count), (rows + most_pieces - 1) / most_pieces);
    std::vector<std::vector<double>> pieces((rows + grain - 1) / grain);
    device_.for_ranges(rows, grain, [&](Range range, int /*worker*/) {
      std::vector<double>& sums = pieces[range.begin / grain];
      sums.resize(count + kReadAhead);
      body(range, sums.data());
    });
    std::vector<double> total(count);
    for (const auto& piece : pieces) std::ranges::transform(total, piece, total.begin(), std::plus());
    return total;
  }

  Device device_;
};

}  // namespace

std::unique_ptr<Kernels> cpu_kernels(const Device& device) { return std::make_unique<CpuKernels>(device); }

}  // namespace trivet::eigen
