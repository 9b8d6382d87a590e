// The emulated GPU's memory. An allocation starts poisoned, and ends within 64 bytes of a page that faults.
// The bytes around it are checked when it is freed.
#pragma once

#include <cstddef>

namespace trivet::emulator {

// Whole pages, with one before and one after them that fault.
std::byte* map_between_fences(std::size_t bytes);

// Fills memory with what is NaN as a half, float or double, and a huge index as an integer.
void poison(std::byte* memory, std::size_t bytes);

// The caller of these holds the GPU (see Turn).
void* allocate(std::size_t bytes);  // null if the GPU is full
void deallocate(void* memory);
// Whether the bytes are the GPU's. It is a fault if they begin in an allocation and run past its end.
bool is_on_gpu(const void* memory, std::size_t bytes);
void set_reachable(bool reachable);

}  // namespace trivet::emulator
