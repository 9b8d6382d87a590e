// A stable parallel sort of numbered keys.
#pragma once

#include <cstdint>

#include "plugins/lib/base/buffer.hpp"
#include "trivet/device.hpp"

namespace trivet::kernels {

struct KeyedItem {
  std::uint32_t key;
  std::int32_t item;
};

// Sorts by the lowest `key_bits` bits of the keys; items with equal keys keep their order.
void radix_sort(const Device& device, Buffer<KeyedItem>& items, int key_bits);

}  // namespace trivet::kernels
