#include "plugins/lib/linalg/factor/cholesky.hpp"

#include <cmath>

#include "plugins/lib/linalg/factor/numeric.hpp"
#include "plugins/lib/linalg/factor/substitution.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::linalg {
namespace {

template <class T>
class Cholesky : public Factor {
 public:
  Cholesky(const Call& call, const Csr& matrix, const SymbolicFactor& plan, double damping)
      : layout_(supernodal_layout(plan, call.device().workers())),
        substitution_(call.device(), layout_, *plan.rows) {
    RawVector<double> scales = diagonal(call.device(), matrix);
    for (double& scale : scales) scale = 1 / std::sqrt(scale);
    factor_ = factorise<T>(call, matrix, scales, layout_, damping);
    substitution_.use(factor_.panels, scales);
  }

  [[nodiscard]] double largest_shift() const override { return factor_.largest_shift; }
  void solve(Block in, Block out) override { substitution_.solve(in, out, {0, in.columns}); }

 private:
  SupernodalLayout layout_;
  Substitution<T> substitution_;
  FactorCells<T> factor_;
};

}  // namespace

std::unique_ptr<Factor> cholesky(const Call& call, const Csr& matrix, const SymbolicFactor& plan,
                                 Precision precision, double damping) {
  if (precision == Precision::kSingle) return std::make_unique<Cholesky<float>>(call, matrix, plan, damping);
  return std::make_unique<Cholesky<double>>(call, matrix, plan, damping);
}

}  // namespace trivet::linalg
