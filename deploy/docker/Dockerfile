# From the top of the repository: docker build -f deploy/docker/Dockerfile -t assay .
FROM debian:13-slim AS build
WORKDIR /src
COPY . .
RUN deploy/package

FROM debian:13-slim
COPY --from=build /src/build/package/assay_*.deb /tmp/
# A fixed id keeps the volume readable by later images. curl is for the health check, and
# redis-server for `assay demo` and `assay replay`.
RUN useradd --uid 10001 --user-group --home-dir /var/lib/assay --shell /usr/sbin/nologin assay \
    && install -d -o assay -g assay -m 0750 /var/lib/assay \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        /tmp/assay_*.deb ca-certificates curl redis-server \
    && rm -rf /tmp/assay_*.deb /var/lib/apt/lists/*
# NVIDIA's container toolkit brings the driver, but not the file that names it to OpenCL.
RUN mkdir -p /etc/OpenCL/vendors && echo libnvidia-opencl.so.1 >/etc/OpenCL/vendors/nvidia.icd
COPY deploy/docker/config/assay.json /etc/assay/assay.json

USER 10001:10001
WORKDIR /var/lib/assay
VOLUME /var/lib/assay
EXPOSE 3333 8080
HEALTHCHECK --start-period=10m CMD ["curl", "-fsS", "http://127.0.0.1:8080/healthz"]
ENTRYPOINT ["assay"]
CMD ["serve", "--config", "/etc/assay/assay.json"]
