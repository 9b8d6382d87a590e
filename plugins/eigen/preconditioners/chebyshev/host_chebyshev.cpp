#include "plugins/eigen/preconditioners/chebyshev/host_chebyshev.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "plugins/eigen/kernels/distributed_kernels.hpp"
#include "plugins/eigen/preconditioners/chebyshev/sliced_matrix.hpp"
#include "plugins/lib/linalg/dense/flush_to_zero.hpp"
#include "plugins/lib/linalg/distribution/halo.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::eigen {
namespace {

// This rank's rows of G, in the form that memory allows.
struct LocalRows {
  std::optional<OwnRows> renumbered;  // these two only among ranks
  std::optional<Halo> halo;
  Csr own;
  std::optional<SlicedMatrix> sliced;
  RawVector<double> row_factors;  // if it is not sliced

  [[nodiscard]] Index rows_read() const { return own.rows + (halo ? halo->ghost_rows() : 0) + kSliceRows; }
};

class HostChebyshev : public Preconditioner {
 public:
  HostChebyshev(const Call& call, const RowScaledMatrix& matrix, const Polynomial& polynomial,
                const RowDistribution& rows, LocalRows local)
      : call_(call), matrix_(matrix), polynomial_(polynomial), rows_(rows), local_(std::move(local)) {}

  void apply(Block residuals, Block out, double /*shift*/) override {
    for (int first = 0; first < out.columns; first += lanes_) {
      lanes_ = local_.sliced && out.columns - first > kLeastLanes ? kMostLanes : kLeastLanes;
      const int count = std::min(lanes_, out.columns - first);
      const std::vector<StepWeights> steps = step_weights(matrix_.spectrum, polynomial_, first);
      begin({residuals.data + first, residuals.rows, residuals.columns}, count, steps.front());
      for (std::size_t k = 1; k < steps.size(); ++k) step(steps[k]);
      for_each_row(call_.device(), {0, out.rows}, [&](Index row) {
        std::copy_n(&current_[row * lanes_], count, out.data + row * out.columns + first);
      });
    }
    if (!local_.sliced) cells_ = RawVector<float>();
  }

 private:
  // Takes the first `count` columns.
  void begin(Block residuals, int count, const StepWeights& weights) {
    // Cells that lie a multiple of a page apart would contend for one set of the cache.
    constexpr Index kPageCells = 1024;
    constexpr Index kStagger = 336;
    const Index room = (local_.rows_read() * lanes_ / kPageCells + 1) * kPageCells + kStagger;
    if (std::ssize(cells_) < 3 * room) {
      cells_ = RawVector<float>();
      cells_.resize(3 * room);
    }
    right_ = cells_.data();
    current_ = right_ + room;
    other_ = current_ + room;
    for (float* block : {right_, current_, other_})
      std::fill_n(block + residuals.rows * lanes_, kSliceRows * lanes_, 0.0F);
    for_each_row(call_.device(), {0, residuals.rows}, [&, lanes = lanes_](Index row) {
      const double weight = matrix_.weight(rows_.row(row));
      const double* from = residuals.data + row * residuals.columns;
      for (int lane = 0; lane < lanes; ++lane) {
        const float cell = lane < count ? static_cast<float>(weight * from[lane]) : 0;
        right_[row * lanes + lane] = cell;
        current_[row * lanes + lane] = weights.gap[lane] * cell;
        other_[row * lanes + lane] = 0;
      }
    });
  }

  void step(const StepWeights& weights) {
    call_.check_stop();
    if (local_.halo) local_.halo->fetch(current_, lanes_);
    const StepVectors vectors{lanes_, right_, current_, other_};
    const PlainView plain{local_.own, local_.row_factors.data(),
                          static_cast<float>(matrix_.spectrum.top / matrix_.spectrum.width())};
    call_.device().for_ranges(local_.own.rows, kRowGrain, [&](Range rows, int /*worker*/) {
      [[maybe_unused]] const FlushToZero flush;
      if (!local_.sliced) return step_rows(plain, rows, weights, vectors);
      const Range slices{rows.begin / kSliceRows, (rows.end + kSliceRows - 1) / kSliceRows};
      step_slices(local_.sliced->view(), slices, weights, vectors);
    });
    std::swap(current_, other_);
  }

  Call call_;
  const RowScaledMatrix& matrix_;
  const Polynomial& polynomial_;
  const RowDistribution& rows_;
  LocalRows local_;
  int lanes_ = 0;
  RawVector<float> cells_;  // of the three blocks
  float* right_ = nullptr;
  float* current_ = nullptr;
  float* other_ = nullptr;
};

}  // namespace

std::unique_ptr<Preconditioner> host_chebyshev(const Call& call, const RowScaledMatrix& matrix,
                                               const Polynomial& polynomial, const RowDistribution& rows,
                                               double spare_bytes) {
  const Device device = call.device();
  LocalRows local{.own = matrix.matrix};
  local.own.value_starts = local.own.offsets;
  if (rows.distributed()) {
    local.renumbered.emplace(device, matrix.matrix, rows);
    local.halo = localise(device, rows.ranges(), {local.renumbered->columns});
    local.own = local.renumbered->with_values(matrix.matrix, /*on_host=*/true);
  }
  const auto vector_bytes = static_cast<double>(3 * sizeof(float) * kMostLanes * local.rows_read());
  local.sliced =
      sliced_matrix(device, matrix, rows, local.own, local.rows_read(), spare_bytes - vector_bytes);
  // The ranks exchange rows of one width.
  if (on_any_rank(rows.ranks(), !local.sliced)) {
    local.sliced.reset();
    local.row_factors.resize(local.own.rows);
    for (Index place = 0; place < local.own.rows; ++place) {
      local.row_factors[place] = matrix.row_factor(rows.row(place));
    }
  }
  return std::make_unique<HostChebyshev>(call, matrix, polynomial, rows, std::move(local));
}

}  // namespace trivet::eigen
