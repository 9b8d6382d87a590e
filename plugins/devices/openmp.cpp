// The device `openmp`.
#include "plugins/devices/openmp_loop.hpp"
#include "plugins/devices/processor.hpp"

namespace trivet::devices {
namespace {

class OpenMp : public OpenMpLoop {
 public:
  static constexpr const char* kName = "openmp";
  static constexpr double kStartSeconds = 0.001;
  OpenMp(int /*ordinal*/, int threads) : OpenMpLoop(describe_processor(threads), threads) {}
};

}  // namespace
}  // namespace trivet::devices

TRIVET_BACKEND(trivet::devices::OpenMp)
