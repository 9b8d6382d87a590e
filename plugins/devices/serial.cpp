// The device `serial`: each loop runs on the calling thread.
#include "plugins/devices/processor.hpp"
#include "trivet/backend.hpp"

namespace trivet::devices {
namespace {

class Serial : public OpenDevice {
 public:
  static constexpr const char* kName = "serial";
  Serial(int /*ordinal*/, int /*threads*/) : OpenDevice(describe_processor(1), 1) {}

 private:
  void parallel_for(Index count, trivet_body body, void* context) noexcept override {
    for (Index index = 0; index < count; ++index) body(context, index, 0);
  }
};

}  // namespace
}  // namespace trivet::devices

TRIVET_BACKEND(trivet::devices::Serial)
