// The parallel loop of the openmp device, which also runs the cuda device's work on the host.
#pragma once

#include <omp.h>

#include "trivet/backend.hpp"

namespace trivet::devices {

class OpenMpLoop : public OpenDevice {
 public:
  using OpenDevice::OpenDevice;

 private:
  void parallel_for(Index count, trivet_body body, void* context) noexcept override {
#pragma omp parallel for schedule(dynamic) num_threads(abi().workers)
    for (Index index = 0; index < count; ++index) body(context, index, omp_get_thread_num());
  }
};

}  // namespace trivet::devices
