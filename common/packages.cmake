# What `cmake --install` installs, and how `cpack` makes a .deb of it. berthctl finds the examples from its own place,
# so the folders under the prefix are fixed.

install(TARGETS berth-hub berth-agent berthctl RUNTIME DESTINATION bin)
install(FILES ${PROJECT_BINARY_DIR}/bin/kubectl-berth ${PROJECT_BINARY_DIR}/bin/kubectl_complete-berth DESTINATION bin)
# Not only among the documents, which small images leave out.
install(DIRECTORY docs/examples charts DESTINATION share/berth)
install(DIRECTORY docs DESTINATION share/doc/berth)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/berth)

# The build folder is laid out likewise.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/berth)
file(RELATIVE_PATH examples ${PROJECT_BINARY_DIR}/share/berth ${PROJECT_SOURCE_DIR}/docs/examples)
file(CREATE_LINK ${examples} ${PROJECT_BINARY_DIR}/share/berth/examples SYMBOLIC)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Berth project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "one batch queue for a fleet of Kubernetes clusters")
set(CPACK_PACKAGE_DESCRIPTION
    "The hub, the agent and the command line berthctl, with the Helm charts and\nthe manual. No service is set up.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# libpq is loaded at run time, so it is not found by looking at the programs.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, libpq5 (>= 14), tzdata")
include(CPack)
