foreach(folder shares billing workers federation inspect joining hosted_agent hosting overview simulate access sign_in rest
               dashboard server cli notifications delivery)
  add_subdirectory(${folder})
endforeach()
berth_program(berth-hub main.cpp berth_hub_server)
