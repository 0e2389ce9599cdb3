# From the top of the checkout: docker build -f deploy/kubernetes/Dockerfile -t graphfeed .
FROM python:3.12-slim

ENV XDG_CACHE_HOME=/opt/cache
WORKDIR /opt/graphfeed
COPY . .
RUN ./dev build product

ENTRYPOINT ["./dev", "exec"]
CMD ["graphfeed", "--help"]
