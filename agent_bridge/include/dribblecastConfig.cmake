# Defines the target dribblecast::client. `dribblecast where cmake` prints this folder.

find_path(DRIBBLECAST_ZMQ_INCLUDE zmq.h)
find_library(DRIBBLECAST_ZMQ_LIBRARY zmq)
find_path(DRIBBLECAST_MSGPACK_INCLUDE msgpack.hpp)

if(NOT DRIBBLECAST_ZMQ_INCLUDE OR NOT DRIBBLECAST_ZMQ_LIBRARY OR NOT DRIBBLECAST_MSGPACK_INCLUDE)
  set(dribblecast_FOUND FALSE)
  set(dribblecast_NOT_FOUND_MESSAGE
      "the client needs libzmq and msgpack-cxx (Debian: libzmq3-dev libmsgpack-cxx-dev)")
elseif(NOT TARGET dribblecast::client)
  add_library(dribblecast::client INTERFACE IMPORTED)
  set_target_properties(dribblecast::client PROPERTIES
    INTERFACE_COMPILE_FEATURES cxx_std_17
    INTERFACE_COMPILE_DEFINITIONS MSGPACK_NO_BOOST
    INTERFACE_INCLUDE_DIRECTORIES
      "${CMAKE_CURRENT_LIST_DIR};${DRIBBLECAST_ZMQ_INCLUDE};${DRIBBLECAST_MSGPACK_INCLUDE}"
    INTERFACE_LINK_LIBRARIES "${DRIBBLECAST_ZMQ_LIBRARY}")
endif()
