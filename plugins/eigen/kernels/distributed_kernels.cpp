#include "plugins/eigen/kernels/distributed_kernels.hpp"

#include "plugins/lib/linalg/distribution/halo.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::eigen {
namespace {

class DistributedOperator : public Operator {
 public:
  DistributedOperator(const Device& device, BlockKernels& backend, const Csr& matrix,
                      const RowDistribution& distribution)
      : backend_(backend),
        own_(device, matrix, distribution),
        halo_(localise(device, distribution.ranges(), {own_.columns})),
        border_(backend, std::ssize(halo_.border().rows)) {
    for (const std::int32_t row : halo_.border().rows) {
      selection_.add(row, 1);
      selection_.end_row();
    }
    if (halo_.own_rows() > 0) product_ = backend.load(own_.with_values(matrix, backend.in_host_memory()));
    if (border_.get().rows > 0) select_border_ = backend.load(selection_.view());
  }

  [[nodiscard]] Index ghost_rows() const { return halo_.ghost_rows(); }

  void multiply(Block x, Block y) override {
    const Block ghosts{x.data + x.cells(), halo_.ghost_rows(), x.columns};
    sent_.resize(border_.get().rows * x.columns);
    received_.resize(ghosts.cells());
    if (select_border_) {
      select_border_->multiply(x, border_.reshape(x.columns));
      backend_.download(border_.get(), sent_.data());
    }
    halo_.exchange(sent_.data(), received_.data(), x.columns);
    if (ghosts.rows > 0) backend_.upload(received_.data(), ghosts);
    if (product_) product_->multiply(x, y);
  }

 private:
  BlockKernels& backend_;
  OwnRows own_;
  Halo halo_;
  SparseRows selection_;  // rows of the identity
  std::unique_ptr<Operator> product_, select_border_;
  BlockBuffer border_;
  RawVector<double> sent_, received_;
};

}  // namespace

OwnRows::OwnRows(const Device& device, const Csr& matrix, const RowDistribution& distribution)
    : value_starts(distribution.own_rows()) {
  offsets.resize(distribution.own_rows() + 1);
  for (Index place = 0; place < distribution.own_rows(); ++place) {
    value_starts[place] = matrix.offsets[distribution.row(place)];
    offsets[place + 1] = offsets[place] + std::ssize(matrix.columns_of(distribution.row(place)));
  }
  columns.resize(offsets.back());
  for_each_row(device, {0, distribution.own_rows()}, [&](Index place) {
    std::ranges::transform(
        matrix.columns_of(distribution.row(place)), columns.data() + offsets[place],
        [&](Index column) { return static_cast<std::int32_t>(distribution.number(column)); });
  });
}

Csr OwnRows::with_values(const Csr& matrix, bool on_host) {
  if (on_host)
    return {std::ssize(value_starts), offsets.data(), columns.data(), matrix.values, value_starts.data()};
  values.resize(columns.size());
  for (Index place = 0; place < std::ssize(value_starts); ++place) {
    std::copy_n(matrix.values + value_starts[place], offsets[place + 1] - offsets[place],
                values.data() + offsets[place]);
  }
  return view();
}

std::shared_ptr<double> DistributedKernels::allocate(Index cells) {
  return backend_.allocate(rows() > 0 ? cells + cells / rows() * most_ghosts_ : 1);
}

void DistributedKernels::upload(const double* host, Block to) {
  if (rows() > 0) backend_.upload(host, to);
}

void DistributedKernels::download(Block from, double* host) {
  if (rows() > 0) backend_.download(from, host);
}

void DistributedKernels::fill_random(Block x, std::uint64_t seed) {
  if (rows() > 0) backend_.fill_random(x, seed_on_rank(seed, distribution_.ranks().rank()));
}

std::unique_ptr<Operator> DistributedKernels::load(const Csr& matrix) {
  if (!distribution_.distributed()) return backend_.load(matrix);
  auto loaded = std::make_unique<DistributedOperator>(device_, backend_, matrix, distribution_);
  most_ghosts_ = std::max(most_ghosts_, loaded->ghost_rows());
  return loaded;
}

DenseMatrix DistributedKernels::gram(Blocks left, Blocks right) {
  DenseMatrix sums =
      rows() > 0 ? backend_.gram(left, right) : DenseMatrix(total_columns(left), total_columns(right));
  distribution_.ranks().sum<double>(sums.cells);
  return sums;
}

void DistributedKernels::combine(Blocks in, const DenseMatrix& coefficients, Blocks out) {
  if (rows() > 0) backend_.combine(in, coefficients, out);
}

ResidualSquares DistributedKernels::residuals(Block ax, Block bx, std::span<const double> values) {
  const ResidualSquares own = rows() > 0 ? backend_.residuals(ax, bx, values) : ResidualSquares{};
  std::vector<double> both(2 * values.size());
  const auto middle = both.begin() + ax.columns;
  std::ranges::copy(own.residual, both.begin());
  std::ranges::copy(own.weighted, middle);
  distribution_.ranks().sum<double>(both);
  return {{both.begin(), middle}, {middle, both.end()}};
}

void DistributedKernels::pick(Block in, std::span<const Pick> picks, Block weights, Block out) {
  if (rows() > 0) backend_.pick(in, picks, weights, out);
}

}  // namespace trivet::eigen
