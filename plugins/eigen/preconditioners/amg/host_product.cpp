#include "plugins/eigen/preconditioners/amg/host_product.hpp"

#undef HWY_WANT_AVX3_DL  // it adds nothing for floating point
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/eigen/preconditioners/amg/host_product.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace trivet::eigen::amg::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Entries to prefetch ahead: about the bytes that memory delivers while it answers one request.
constexpr int kAhead = 1024;
// More lanes than these go through the same code, a register at a time.
constexpr int kRegisterLanes = std::min<int>(HWY_LANES(float), kLaneCounts.back());

// The lanes of a vector go across a register, and each entry of the matrix is broadcast. `Width` is 0 where
// it is only known at run time. Otherwise each column of a block has its own sums, since a few sums alone
// would wait on each other's multiply-adds.
template <int Lanes, int Height, int Width>
void multiply_rows(const BlockMatrix& matrix, const Update update, Range rows, int all_lanes) {
  const hn::CappedTag<float, Lanes> d;
  constexpr bool kFillsRegister = Lanes == kRegisterLanes;
  const Index lanes = kFillsRegister && Lanes < kLaneCounts.back() ? all_lanes : Lanes;
  constexpr int kWays = Width > 0 ? Width : 1;
  const Index width = Width > 0 ? Width : matrix.width;
  const Index* offsets = matrix.offsets.data();
  const std::int32_t* indices = matrix.indices.data();
  const float* values = matrix.values.data();
  for (Index row = rows.begin; row < rows.end; ++row) {
    for (Index lane = 0; lane < lanes; lane += hn::Lanes(d)) {
      hn::Vec<decltype(d)> sums[kWays * Height];
      for (auto& sum : sums) sum = hn::Zero(d);
      const float* entry = values + offsets[row] * Height * width;
      for (Index at = offsets[row], end = offsets[row + 1]; at < end; ++at) {
        const float* x = update.x.vector + indices[at] * width * lanes + lane;
        for (Index column = 0; column < width; column += kWays) {
          for (int way = 0; way < kWays; ++way, x += lanes, entry += Height) {
            if (Height > 1 && way == 0) hwy::Prefetch(entry + kAhead);
            const auto cells = hn::LoadU(d, x);
            for (int i = 0; i < Height; ++i) {
              sums[way * Height + i] = hn::MulAdd(hn::Set(d, entry[i]), cells, sums[way * Height + i]);
            }
          }
        }
      }
      for (int i = 0; i < Height; ++i) {
        const Index cell = (row * Height + i) * lanes + lane;
        for (int way = 1; way < kWays; ++way) sums[i] = hn::Add(sums[i], sums[way * Height + i]);
        auto result = hn::Mul(hn::Set(d, update.x.factor), sums[i]);
        for (const Term& term : {update.u, update.v}) {
          if (term.vector == nullptr) continue;
          result = hn::MulAdd(hn::Set(d, term.factor), hn::LoadU(d, term.vector + cell), result);
        }
        hn::StoreU(result, d, update.out + cell);
      }
    }
  }
}

template <int Lanes>
void multiply_lanes(const BlockMatrix& matrix, const Update& update, Range rows, int lanes) {
  if (matrix.height == 1 && matrix.width == 1) return multiply_rows<Lanes, 1, 1>(matrix, update, rows, lanes);
  if (matrix.height == 3 && matrix.width == 3) return multiply_rows<Lanes, 3, 3>(matrix, update, rows, lanes);
  with_node_size(matrix.height,
                 [&](auto height) { multiply_rows<Lanes, height, 0>(matrix, update, rows, lanes); });
}

}  // namespace

void multiply_range(const BlockMatrix& matrix, int lanes, const Update& update, Range rows) {
  if (lanes == kLaneCounts[0])
    return multiply_lanes<std::min(kLaneCounts[0], kRegisterLanes)>(matrix, update, rows, lanes);
  if (lanes == kLaneCounts[1])
    return multiply_lanes<std::min(kLaneCounts[1], kRegisterLanes)>(matrix, update, rows, lanes);
  if (lanes == kLaneCounts[2])
    return multiply_lanes<std::min(kLaneCounts[2], kRegisterLanes)>(matrix, update, rows, lanes);
  multiply_lanes<std::min(kLaneCounts[3], kRegisterLanes)>(matrix, update, rows, lanes);
}

}  // namespace trivet::eigen::amg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::eigen::amg {

HWY_EXPORT(multiply_range);

void multiply_on_host(const Device& device, const BlockMatrix& matrix, int lanes, const Update& update) {
  // A piece of this many entries takes tens of microseconds: long enough to pay for handing it out.
  constexpr Index kPieceEntries = 1 << 16;
  const Index pieces = std::min(kPieces, std::ssize(matrix.values) / kPieceEntries + 1);
  device.for_ranges(matrix.rows, matrix.rows / pieces + 1, [&](Range rows, int /*worker*/) {
    HWY_DYNAMIC_DISPATCH(multiply_range)(matrix, lanes, update, rows);
  });
}

}  // namespace trivet::eigen::amg
#endif
