// The pieces that messages are made of.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/text.hpp"
#include "trivet/scalar.hpp"

namespace trivet::core {

// "place: what", or `what` alone if there is no place.
std::string placed(const std::string& place, const std::string& what);
// Throws that as BadInput.
[[noreturn]] void refuse(const std::string& place, const std::string& what);

std::string joined(const std::vector<std::string>& parts, std::string_view separator = ", ");
// "a, b, c", or "a, b and 7 more" past `most`.
std::string listed(std::vector<std::string> parts, std::size_t most = 12);
using files::counted;
// In full, and without quotes.
std::string spelt(const Scalar& scalar);

// A sentence for one who typed `wrong`: the valid names of which it is a likely typo, or else all.
std::string suggestion(std::string_view wrong, const std::vector<std::string>& valid);

}  // namespace trivet::core
