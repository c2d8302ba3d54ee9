# One image for the runner, the scheduler and the workers. From the repository's root:
#   docker build -f deploy/Dockerfile -t daskval .
FROM python:3.11-slim

COPY pyproject.toml README.md LICENSE /source/
COPY daskval /source/daskval
RUN pip install --no-cache-dir "/source[s3]" && rm -r /source

RUN useradd --uid 10001 --no-create-home --home-dir /tmp daskval
USER 10001
WORKDIR /tmp
# Kernels are compiled for the processor that runs them, so they are not part of the image.
ENV NUMBA_CACHE_DIR=/tmp/kernels MPLCONFIGDIR=/tmp/matplotlib
CMD ["daskval", "--help"]
