// Turns latitudes and longitudes, in degrees, into unit vectors. Their chord orders places as the great
// circle does.
#pragma once

#include <string>

#include "trivet/device.hpp"
#include "trivet/views.hpp"

namespace trivet::kernels {

// Writes three cells for each row of two. Throws BadInput, naming the cell of input `name`, for what is no
// place.
void place_on_sphere(const Array& array, const Device& device, const std::string& name, double* unit);

}  // namespace trivet::kernels
