cmake_minimum_required(VERSION 3.16)
project(driver CXX)

find_package(dribblecast REQUIRED)
add_executable(driver driver.cpp)
target_link_libraries(driver PRIVATE dribblecast::client)
set_target_properties(driver PROPERTIES NO_SYSTEM_FROM_IMPORTED ON)
target_compile_options(driver PRIVATE -Wall -Wextra -Werror)
