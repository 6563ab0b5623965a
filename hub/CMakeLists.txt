foreach(folder shares federation simulate joining hosted_agent hosting overview rest dashboard server cli)
  add_subdirectory(${folder})
endforeach()
berth_program(berth-hub main.cpp berth_hub_server)
