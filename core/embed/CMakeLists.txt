add_library(trivet_embed OBJECT runner.cpp)
target_include_directories(trivet_embed PRIVATE include)
target_link_libraries(trivet_embed PRIVATE trivet::sdk)

configure_file(include/trivet/runner.hpp "${CMAKE_BINARY_DIR}/include/trivet/runner.hpp" COPYONLY)
install(DIRECTORY include/ DESTINATION include COMPONENT development)
