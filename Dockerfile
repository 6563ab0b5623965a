# One image with berth-hub, berth-agent and berthctl. The charts choose the command. Nothing here names an architecture:
# both stages run on the platform that is being built for, amd64 or arm64.
FROM debian:12-slim AS build
WORKDIR /src
COPY .ci/install.sh .ci/
RUN bash -euc 'source .ci/install.sh && need_build_packages && need_packages dpkg-dev file'
COPY . .
RUN cmake --preset default -DBERTH_BUILD_TESTS=OFF \
 && ./dev build berth-hub berth-agent berthctl \
 && cpack --config build/CPackConfig.cmake -B /packages

# The package names the libraries that the programs need.
FROM debian:12-slim
RUN --mount=from=build,source=/packages,target=/packages \
    apt-get update \
 && apt-get install --yes --no-install-recommends /packages/berth_*.deb \
 && rm -rf /var/lib/apt/lists/*
USER 65532:65532
CMD ["berthctl", "--help"]
