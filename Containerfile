# The suite and a writer's runtime in one Linux image, for full faults on macOS or Windows. See docs/faults.md.
FROM docker.io/library/python:3.13-slim

# The Debian packages that your writer needs.
ARG PACKAGES=nodejs
RUN apt-get update \
    && apt-get install -y --no-install-recommends $PACKAGES \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md LICENSE /opt/suite/
COPY conformance /opt/suite/conformance
COPY corteza_ref /opt/suite/corteza_ref
COPY fixtures /opt/suite/fixtures
COPY schemas /opt/suite/schemas
RUN pip install --no-cache-dir /opt/suite

WORKDIR /writer
ENTRYPOINT ["corteza-conformance"]
