// What a column's name says about its cells.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace trivet::files {

// The words of a name, in small letters: "CustomerID" has two.
std::vector<std::string> words_of(std::string_view name);

// What else it takes for a column of that name to be an id.
enum class IdName {
  kNo,
  kIfCounting,  // "body_index" or "No.", which also name measurements: its cells must count the rows
  kIfSerial,    // "batch_number", like "grain_number": they must count the rows, or be long and equally long
  kIfDistinct,  // "Customer ID", "customerid" or "cust_no": they must be distinct, and no fractions
  kAlways,      // "Unnamed: 0", the name that a library gives to row names
};

IdName id_name(std::string_view name);

// "latitude" or "longitude" for any usual spelling of those, such as "Lat" or "lng"; else empty.
std::string_view coordinate_named(std::string_view name);

}  // namespace trivet::files
