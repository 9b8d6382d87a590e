// Takes Python's arrays and frames as inputs, without copying their cells. The GIL must be held.
#pragma once

#include <nanobind/nanobind.h>

namespace trivet::python {

// Defines the class Frame, whose constructors borrow NumPy arrays and Arrow data.
void bind_frames(nanobind::module_& module);

}  // namespace trivet::python
