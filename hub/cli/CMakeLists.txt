berth_library(cli USES berth_inspect berth_runtime berth_storage berth_streams)
berth_program(berthctl program/main.cpp berth_cli berth_simulate)

# The names under which kubectl finds a plugin and its completion.
foreach(name kubectl-berth kubectl_complete-berth)
  add_custom_command(TARGET berthctl POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink berthctl $<TARGET_FILE_DIR:berthctl>/${name})
endforeach()
