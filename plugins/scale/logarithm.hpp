// log(1 + x) in SIMD, with the same bits on every target.
#pragma once

#include <span>

namespace trivet::scale {

// Within two units in the last place, and the same bits on every machine. NaN unless x is finite and above
// -1.
void take_log1p(std::span<double> values);

}  // namespace trivet::scale
