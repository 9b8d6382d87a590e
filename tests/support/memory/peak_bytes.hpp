// Counts the process's memory. A program that links trivet_test_memory has its malloc and mmap replaced.
#pragma once

#include <cstdint>
#include <functional>

namespace trivet::tests {

// False under the sanitizers, which have a malloc of their own.
bool can_measure_memory();

// The most bytes that the process held at once during `work`, beyond those that it held before. It counts
// what all threads ask of malloc and mmap, touched or not, so the machine's load and page size play no part.
std::int64_t peak_bytes(const std::function<void()>& work);

}  // namespace trivet::tests
