#include "plugins/eigen/preconditioners/ssor/host_ssor.hpp"

#include <algorithm>
#include <array>

namespace trivet::eigen {
namespace {

// One application of M to kWidth columns of a block, which are solved in the permuted vectors y.
template <int kWidth>
class Sweep {
 public:
  using Row = std::array<double, kWidth>;

  Sweep(const BorderedMatrix& matrix, double omega, double shift, Block in, Block out, double* y)
      : matrix_(matrix), omega_(omega), shift_(shift), in_(in), out_(out), y_(y) {}

  // (S + omega L) y = r: the blocks side by side, then, on every rank, the border with the sum of their
  // contributions. (S + omega L') z = S y, in place: the border, then the blocks side by side.
  void run(const Device& device) const {
    const std::vector<BorderedPart>& blocks = matrix_.blocks;
    const BorderedPart& border = matrix_.border;
    std::vector<std::vector<Row>> contributions(blocks.size());
    device.for_each(std::ssize(blocks), [&](Index index, int /*worker*/) {
      forward(blocks[index], [&](Index i) { return residual(blocks[index].first + i); });
      const Csr coupling = blocks[index].coupling.view();
      contributions[index].resize(coupling.rows);
      for (Index i = 0; i < coupling.rows; ++i) contributions[index][i] = times_y(coupling, i, false);
    });
    std::vector<double> rest(border.rows() * kWidth);
    for (Index i = 0; i < border.rows(); ++i) {
      if (matrix_.order[border.first + i] >= 0)
        std::copy_n(residual(border.first + i), kWidth, &rest[i * kWidth]);
    }
    for (std::size_t index = 0; index < blocks.size(); ++index) {
      for (std::size_t i = 0; i < contributions[index].size(); ++i) {
        double* cells = &rest[(blocks[index].coupled_rows[i] - border.first) * kWidth];
        for (int j = 0; j < kWidth; ++j) cells[j] -= omega_ * contributions[index][i][j];
      }
    }
    if (matrix_.rows) matrix_.rows->ranks().sum<double>(rest);
    forward(border, [&](Index i) { return &rest[i * kWidth]; });
    backward(border);
    device.for_each(std::ssize(blocks), [&](Index index, int /*worker*/) { backward(blocks[index]); });
  }

 private:
  // The entry nearest to the diagonal waits for the row just solved, so it is taken last.
  [[nodiscard]] Row times_y(const Csr& entries, Index row, bool descending) const {
    Row sum{};
    const Index count = entries.offsets[row + 1] - entries.offsets[row];
    for (Index i = 0; i < count; ++i) {
      const Index at = entries.offsets[row] + (descending ? count - 1 - i : i);
      for (int j = 0; j < kWidth; ++j)
        sum[j] += entries.values[at] * y_[Index{entries.columns[at]} * kWidth + j];
    }
    return sum;
  }

  [[nodiscard]] double inverse_pivot(Index row) const {
    return 1 / (matrix_.diagonal[row] - shift_ * matrix_.mass_diagonal[row]);
  }

  [[nodiscard]] const double* residual(Index row) const {
    return in_.data + Index{matrix_.order[row]} * in_.columns;
  }

  // right_side(i) points to the cells of the part's row i.
  template <class RightSide>
  void forward(const BorderedPart& part, const RightSide& right_side) const {
    const Csr lower = part.lower.view();
    for (Index i = 0; i < lower.rows; ++i) {
      const Index row = part.first + i;
      const double inverse = inverse_pivot(row);
      const double* rest = right_side(i);
      const Row sum = times_y(lower, i, false);
      for (int j = 0; j < kWidth; ++j) y_[row * kWidth + j] = inverse * rest[j] - (omega_ * inverse) * sum[j];
    }
  }

  void backward(const BorderedPart& part) const {
    const Csr upper = part.upper.view();
    for (Index i = upper.rows - 1; i >= 0; --i) {
      const Index row = part.first + i;
      const double weight = omega_ * inverse_pivot(row);
      const Row sum = times_y(upper, i, true);
      for (int j = 0; j < kWidth; ++j) y_[row * kWidth + j] -= weight * sum[j];
      if (matrix_.order[row] < 0) continue;
      double* result = out_.data + Index{matrix_.order[row]} * out_.columns;
      for (int j = 0; j < kWidth; ++j) result[j] = omega_ * (2 - omega_) * y_[row * kWidth + j];
    }
  }

  const BorderedMatrix& matrix_;
  const double omega_;
  const double shift_;
  const Block in_;
  const Block out_;
  double* const y_;
};

class HostSsor : public Preconditioner {
 public:
  HostSsor(const Device& device, const BorderedMatrix& matrix, double omega)
      : device_(device), matrix_(matrix), omega_(omega) {}

  void apply(Block residuals, Block out, double shift) override {
    int left = residuals.columns;
    for (; left >= 4; left -= 4) sweep<4>(residuals, out, shift);
    for (; left >= 2; left -= 2) sweep<2>(residuals, out, shift);
    if (left == 1) sweep<1>(residuals, out, shift);
  }

 private:
  // Also moves both blocks on to their next columns.
  template <int kWidth>
  void sweep(Block& residuals, Block& out, double shift) {
    y_.resize(std::max<Index>(std::ssize(y_), std::ssize(matrix_.order) * kWidth));
    Sweep<kWidth>(matrix_, omega_, matrix_.shift_for(shift), residuals, out, y_.data()).run(device_);
    residuals.data += kWidth;
    out.data += kWidth;
  }

  Device device_;
  const BorderedMatrix& matrix_;
  double omega_;
  RawVector<double> y_;
};

}  // namespace

std::unique_ptr<Preconditioner> host_ssor(const Device& device, const BorderedMatrix& matrix, double omega) {
  return std::make_unique<HostSsor>(device, matrix, omega);
}

}  // namespace trivet::eigen
