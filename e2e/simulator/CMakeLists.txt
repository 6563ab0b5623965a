if(BERTH_BUILD_TESTS)
  berth_library(simulator USES berth_federation berth_offers)
  berth_program(berth-soak soak_main.cpp berth_simulator)
endif()
