if(BERTH_BUILD_TESTS)
  berth_library(simulator USES berth_hosted_agent berth_offers berth_overview berth_storage)
  berth_program(berth-soak soak_main.cpp berth_simulator)
  # Through the optimised program, which is several times faster than a test program.
  add_test(NAME seeds COMMAND berth-soak --count 1000)
  add_test(NAME hosted_seeds COMMAND berth-soak --hosted --count 400)
endif()
