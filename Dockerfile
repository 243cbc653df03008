FROM python:3.12-slim

COPY pyproject.toml README.md /source/
COPY trainrec_state /source/trainrec_state
COPY streams /source/streams
RUN pip install --no-cache-dir /source && rm -r /source \
    && useradd --create-home trainrec \
    && install -d -o trainrec -m 700 /state

USER trainrec
# Compiled kernels stay with the state, so that a restart does not compile them again.
ENV TRAINREC_STATE=/state NUMBA_CACHE_DIR=/state/kernels
VOLUME /state
ENTRYPOINT ["trainrec"]
CMD ["worker"]
