// Makes the names of the linear algebra library, in which all of `eigen` is written, its own.
#pragma once

#include "plugins/lib/linalg/dense/block.hpp"
#include "plugins/lib/linalg/sparse/csr.hpp"

namespace trivet::linalg {
class Halo;
class RowDistribution;
}  // namespace trivet::linalg

namespace trivet::eigen {
using namespace linalg;
}
