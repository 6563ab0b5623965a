foreach(folder offers link process server)
  add_subdirectory(${folder})
endforeach()
berth_program(berth-agent main.cpp berth_agent_server)
