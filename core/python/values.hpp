// Gives the host's values and declarations to Python, without copying their cells. The GIL must be held.
#pragma once

#include <nanobind/nanobind.h>

#include "core/run/result.hpp"

namespace trivet::python {

// Of a contiguous value: an array; a sparse matrix's parts; or for each of a table's columns its name, its
// cells, its texts or None, and whether it holds truths.
nanobind::object cells_of(const core::Value& value);

nanobind::list describe_reading_options();

nanobind::object to_python(const Scalar& scalar);

// The arguments of `trivet._result._output`.
nanobind::dict to_python(const core::Data& output);

// The fields of `trivet._declaration.Declaration`.
nanobind::dict to_python(const Declaration& declaration);

}  // namespace trivet::python
