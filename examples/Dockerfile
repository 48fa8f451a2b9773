# An image for executors on Kubernetes, with the stagecue program, the Python package and the C
# examples. From the top of the repository:
#     docker build -f examples/Dockerfile -t stagecue .
FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends python3-dev python3-venv
COPY . /source
WORKDIR /source
RUN rm -rf build && ./dev build && cmake --install build --strip \
    && install -s build/bin/wordcount /usr/local/bin \
    && python3 -m venv /opt/stagecue && /opt/stagecue/bin/pip install .

FROM debian:12-slim
RUN apt-get update && apt-get install -y --no-install-recommends python3 libczmq4 libjansson4 \
        liblz4-1 libmicrohttpd12 libmsgpackc2 libxml2 libxxhash0 libyaml-0-2 libzmq5 libzstd1 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /usr/local /usr/local
COPY --from=build /opt/stagecue /opt/stagecue
RUN ldconfig
ENV PATH=/opt/stagecue/bin:$PATH
# A number, or a pod with runAsNonRoot is refused.
USER 65534:65534
WORKDIR /tmp
