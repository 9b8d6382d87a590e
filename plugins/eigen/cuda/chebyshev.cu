// Chebyshev's recurrence on the GPU: a step is the sparse product in float32, which ends in the update.
#include "plugins/eigen/cuda/cuda_kernels.hpp"
#include "plugins/eigen/cuda/sparse.cuh"
#include "plugins/eigen/preconditioners/chebyshev/polynomial.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::eigen::cuda {
namespace {

// What a row adds to its entries off the diagonal.
struct RowTerms {
  float diagonal;
  float weight;
};

// Blocks of `lanes` columns.
struct Vectors {
  int lanes;
  float* right;
  float* current;
  float* other;
};

struct FinishStep {
  const StepWeights* weights;
  const RowTerms* rows;
  Vectors vectors;

  __device__ void operator()(Index row, int lane, float sum) const {
    const Index cell = row * vectors.lanes + lane;
    const float own = vectors.current[cell];
    vectors.other[cell] = weights->product[lane] * (sum + rows[row].diagonal * own) +
                          weights->gap[lane] * (vectors.right[cell] - own) -
                          weights->previous[lane] * vectors.other[cell];
  }
};

void begin(const Gpu& gpu, Block residuals, int first, const FinishStep& step) {
  for_each(gpu, residuals.rows * step.vectors.lanes, [=] __device__(Index cell) {
    const Index row = cell / step.vectors.lanes;
    const int lane = cell % step.vectors.lanes;
    const float right =
        step.rows[row].weight * static_cast<float>(residuals.data[row * residuals.columns + first + lane]);
    step.vectors.right[cell] = right;
    step.vectors.current[cell] = step.weights->gap[lane] * right;
    step.vectors.other[cell] = 0;
  });
}

void widen(const Gpu& gpu, Vectors vectors, Block out, int first) {
  for_each(gpu, out.rows * vectors.lanes, [=] __device__(Index cell) {
    out.data[cell / vectors.lanes * out.columns + first + cell % vectors.lanes] = vectors.current[cell];
  });
}

class CudaChebyshev : public Preconditioner {
 public:
  CudaChebyshev(const Gpu& gpu, const RowScaledMatrix& scaled, const Polynomial& polynomial,
                const float* values, std::span<const RowTerms> rows)
      : gpu_(gpu),
        spectrum_(scaled.spectrum),
        polynomial_(polynomial),
        matrix_(gpu, std::span(scaled.matrix.offsets, rows.size() + 1), scaled.matrix.columns, values),
        rows_(gpu, rows),
        cells_(gpu, 3 * kMostLanes * std::ssize(rows)) {}

  void apply(Block residuals, Block out, double /*shift*/) override {
    const Index room = cells_.size() / 3;
    for (int first = 0; first < out.columns; first += kMostLanes) {
      const std::vector<StepWeights> steps = step_weights(spectrum_, polynomial_, first);
      const Buffer<StepWeights> weights(gpu_, std::span(steps));
      FinishStep step{weights.data(),
                      rows_.data(),
                      {std::min(kMostLanes, out.columns - first), cells_.data(), cells_.data() + room,
                       cells_.data() + 2 * room}};
      begin(gpu_, residuals, first, step);
      for (int k = 1; k < polynomial_.degree; ++k) {
        ++step.weights;
        matrix_.multiply(matrix_.rows(), step.vectors.current, step.vectors.lanes, step);
        std::swap(step.vectors.current, step.vectors.other);
      }
      widen(gpu_, step.vectors, out, first);
    }
  }

 private:
  Gpu gpu_;
  SpectrumBounds spectrum_;
  const Polynomial& polynomial_;
  SparseMatrix<float> matrix_;  // with zeros on its diagonal
  Buffer<RowTerms> rows_;
  Buffer<float> cells_;
};

}  // namespace

std::unique_ptr<Preconditioner> CudaKernels::chebyshev(const RowScaledMatrix& scaled,
                                                       const Polynomial& polynomial) {
  const Csr& matrix = scaled.matrix;
  RawVector<float> values(matrix.entries());
  RawVector<RowTerms> rows(matrix.rows);
  for_each_row(gpu_.device(), {0, matrix.rows}, [&](Index row) {
    rows[row] = {scaled.diagonal(row), static_cast<float>(scaled.weight(row))};
    for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      values[at] =
          matrix.columns[at] == row ? 0 : static_cast<float>(scaled.row_factor(row) * matrix.values[at]);
    }
  });
  const kernels::cuda::Transfer transfer(call_, gpu_);
  return std::make_unique<CudaChebyshev>(gpu_, scaled, polynomial, values.data(), rows);
}

}  // namespace trivet::eigen::cuda
