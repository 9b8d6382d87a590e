// Passes values between NumPy and the host, without copying their cells. The GIL must be held.
#pragma once

#include <nanobind/nanobind.h>

#include "core/run/result.hpp"

namespace trivet::python {

// Defines the class Value, whose constructors borrow arrays.
void bind_values(nanobind::module_& module);

nanobind::object to_python(const Scalar& scalar);

// The arguments of `trivet._result._output`.
nanobind::dict to_python(const core::Data& output);

// The fields of `trivet._declaration.Declaration`.
nanobind::dict to_python(const Declaration& declaration);

}  // namespace trivet::python
