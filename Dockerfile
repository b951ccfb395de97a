# docker build -t nnservd .
# docker run -p 8000:8000 nnservd                                serves the demo
# docker run -p 8000:8000 -v "$PWD/models:/models:ro" nnservd    serves your models

FROM debian:12-slim AS build
WORKDIR /src
# The packages get a layer of their own, which a change to the sources leaves in the cache.
COPY Makefile ./
COPY make make
RUN make/install-packages make gcc && mkdir engine server && make deps
COPY engine engine
COPY server server
RUN make CFLAGS=-O2

FROM debian:12-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        libinih1 libjansson4 libmicrohttpd12 libopenblas0-pthread libsystemd0 libuv1 zlib1g \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /src/build/nnservd /usr/local/bin/
COPY examples/digits/digits.pdmodel examples/digits/digits.pdiparams /models/digits/
COPY LICENSE /usr/local/share/doc/nnservd/
# A number, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
ENV NNSERVD_LISTEN=0.0.0.0:8000
EXPOSE 8000
ENTRYPOINT ["nnservd"]
CMD ["serve", "--models", "/models"]
