add_subdirectory(offers)
