# One image with berth-hub, berth-agent and berthctl. The charts choose the command.
FROM debian:12-slim AS build
WORKDIR /src
COPY dev ./
COPY .ci/install.sh .ci/
RUN bash -euc 'source .ci/install.sh && need_build_packages'
COPY . .
RUN cmake --preset default -DBERTH_BUILD_TESTS=OFF && ./dev build berth-hub berth-agent berthctl

FROM debian:12-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates libssl3 libsqlite3-0 libyaml-0-2 libfmt9 \
      libprometheus-cpp-core1.0 libsimdjson14 liblz4-1 libmimalloc2.0 libpq5 \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /src/build/bin/berth-hub /src/build/bin/berth-agent /src/build/bin/berthctl /usr/local/bin/
USER 65532:65532
CMD ["berthctl", "--help"]
