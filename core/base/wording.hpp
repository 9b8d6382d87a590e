// The pieces that messages are made of.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "trivet/scalar.hpp"

namespace trivet::core {

// "place: what", or `what` alone if there is no place.
std::string placed(const std::string& place, const std::string& what);
// Throws that as BadInput.
[[noreturn]] void refuse(const std::string& place, const std::string& what);

std::string joined(const std::vector<std::string>& parts, std::string_view separator = ", ");
// "a, b, c", or "a, b and 7 more" past `most`.
std::string listed(std::vector<std::string> parts, std::size_t most = 12);
// "1 row" or "2 rows".
std::string counted(Index count, std::string_view noun);
// In full, and without quotes.
std::string spelt(const Scalar& scalar);

// A sentence for one who typed `wrong`: the nearest valid name, or all of them if none is near.
std::string suggestion(std::string_view wrong, const std::vector<std::string>& valid);

}  // namespace trivet::core
