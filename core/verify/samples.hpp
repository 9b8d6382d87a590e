// Made-up data for each form of input.
#pragma once

#include "core/data/value.hpp"

namespace trivet::verify {

// As it stands, the ordinary sample: positive numbers that also do for degrees of latitude.
struct Sample {
  Index rows = 120;
  Index columns = 2;
  trivet_dtype dtype = TRIVET_FLOAT64;
  double scale = 1;
  bool equal_rows = false;
  bool strided = false;  // column after column, with gaps between the cells; the numbers are the same
  bool condensed = false;
  bool vectors = false;      // for sparse inputs that also take one
  bool text_labels = false;  // with gaps
};

// The cells are read-only and end at a page that cannot be touched, so that a stray access crashes.
// Different seeds give different numbers.
core::Value sample_value(trivet_form form, const Sample& sample, int seed);

}  // namespace trivet::verify
