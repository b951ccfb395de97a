# docker build -t nnservd .
# docker run -p 8000:8000 nnservd                                serves the demo
# docker run -p 8000:8000 -v "$PWD/models:/models:ro" nnservd    serves your models

ARG BASE=debian:12-slim
FROM $BASE AS build
WORKDIR /src
# The packages get a layer of their own, which a change to the sources leaves in the cache.
COPY Makefile ./
COPY make make
RUN make/install-packages make gcc && mkdir engine server && make deps
COPY engine engine
COPY server server
COPY examples/digits examples/digits
COPY examples/digit-image examples/digit-image
COPY LICENSE ./
ARG CFLAGS=-O2
RUN make build/image

FROM scratch
COPY --from=build /src/build/image /
# A number, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
ENV PATH=/usr/local/bin NNSERVD_LISTEN=0.0.0.0:8000
EXPOSE 8000
# --pid 1 finds the address and TLS also where they are given as flags or in a file.
HEALTHCHECK --interval=10s --timeout=5s --start-period=10m CMD ["nnservd", "health", "--pid", "1"]
ENTRYPOINT ["nnservd"]
CMD ["serve", "--models", "/models"]
