# One image for every accelplane service: docker build -t localhost/accelplane:0.1.0 .
# docs/image.md has the details. BASE is Debian 12, or an image made from it.
ARG BASE=debian:12-slim

FROM ${BASE} AS system
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        accel-config nats-server python3 \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/* /var/cache/debconf/*-old /var/log/* \
    && groupadd --gid 65532 accelplane \
    && useradd --uid 65532 --gid 65532 --no-log-init --home-dir /nonexistent \
        --shell /usr/sbin/nologin accelplane

FROM system AS tools
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates python3-pip
ENV PIP_NO_CACHE_DIR=1 PIP_ONLY_BINARY=:all: PIP_ROOT_USER_ACTION=ignore
WORKDIR /src

# A stage of its own, so that only a change of a dependency installs them all again.
FROM tools AS requirements
COPY pyproject.toml constraints.txt ./
RUN python3 -c 'import pathlib, tomllib; \
file = tomllib.loads(pathlib.Path("pyproject.toml").read_text()); \
lists = {"build": file["build-system"]["requires"], "run": file["project"]["dependencies"], \
         "sim": file["project"]["optional-dependencies"]["sim"]}; \
[pathlib.Path(f"{name}.txt").write_text("\n".join(lines)) for name, lines in lists.items()]' \
    && rm pyproject.toml

# Bytecode is marked as never stale, so nothing depends on the files' times or a writable root.
FROM tools AS dependencies
COPY --from=requirements /src/ ./
RUN python3 -m pip install --target /build --constraint constraints.txt --requirement build.txt \
    && python3 -m venv --without-pip /usr/local/lib/accelplane \
    && python3 -m pip --python /usr/local/lib/accelplane/bin/python install --no-compile \
        --constraint constraints.txt --requirement run.txt \
    && python3 -m compileall -q -j 0 --invalidation-mode unchecked-hash /usr/local/lib/accelplane

FROM dependencies AS application
COPY . ./
RUN PYTHONPATH=/build python3 -m hatchling build --target wheel \
    && python3 -m pip --python /usr/local/lib/accelplane/bin/python install --no-compile \
        --no-deps --no-index --no-warn-script-location --root /root/out dist/*.whl \
    && python3 -m compileall -q -s /root/out -p / --invalidation-mode unchecked-hash /root/out \
    && mkdir /root/out/usr/local/bin \
    && ln -s ../lib/accelplane/bin/accelplane /root/out/usr/local/bin/

FROM system AS accelplane
COPY --from=dependencies /usr/local/lib/accelplane/ /usr/local/lib/accelplane/
COPY --from=application /root/out/usr/local/ /usr/local/
USER 65532:65532
ENTRYPOINT ["accelplane"]

# etcd and Kubernetes, from conda-forge. Only the files that fetch them are copied, so that they
# are not fetched again after each change.
FROM tools AS kubernetes
ARG ACCELPLANE_CONDA_CHANNEL
COPY --from=requirements /src/ ./
RUN python3 -m pip install --target . --constraint constraints.txt --requirement sim.txt
COPY libs/accelplane_runtime/errors.py accelplane_runtime/
COPY services/accelplane_sim/children.py services/accelplane_sim/download.py \
    services/accelplane_sim/programs.py accelplane_sim/
RUN mkdir /root/out \
    && PYTHONPATH=/src python3 -c 'import shutil; from accelplane_sim import programs; \
found = programs.find_programs([*programs.CONTROL_PLANE, "kubectl"]); \
[shutil.copy(path, "/root/out") for path in found.values()]' \
    && rm -rf /root/.cache

# For docker-compose.yml only.
FROM system AS simulator
COPY --from=kubernetes /root/out/ /usr/local/bin/
RUN install --directory --owner 65532 --group 65532 /var/lib/accelplane /run/accelplane
COPY --from=dependencies /usr/local/lib/accelplane/ /usr/local/lib/accelplane/
COPY --from=application /root/out/usr/local/ /usr/local/
ENV ACCELPLANE_DIR=/var/lib/accelplane ACCELPLANE_SHARED_DIR=/run/accelplane \
    KUBECONFIG=/var/lib/accelplane/kubeconfig
USER 65532:65532
ENTRYPOINT ["accelplane"]

# The last stage is what `docker build .` makes.
FROM accelplane
