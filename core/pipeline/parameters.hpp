// Checks a setting against what was declared for it.
#pragma once

#include "core/pipeline/pipeline.hpp"
#include "trivet/declaration.hpp"

namespace trivet::core {

// The values, in the declared type. Throws BadInput at the setting's place.
std::vector<Scalar> checked_values(const Parameter& declared, const Setting& setting);

// The one text that the setting must hold.
std::string checked_text(const Setting& setting);

// Such as "a whole number, at least 1".
std::string allowed_values(const Parameter& declared);

// The keys of an input besides `path`, which are flags too.
const std::vector<Parameter>& reading_options();

}  // namespace trivet::core
