# Untested: it has not been built with a container engine.
# From the top of the repository: docker build -f docs/deploy/Dockerfile -t paystate .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /out/paystate ./cmd/paystate && mkdir /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/paystate /usr/local/bin/paystate
COPY --from=build --chown=65532:65532 /out/data /var/lib/paystate
# The configuration needs data_dir: /var/lib/paystate, listeners on 0.0.0.0, and therefore admin.tokens.
ENV PAYSTATE_CONFIG=/etc/paystate/paystate.yaml
VOLUME /var/lib/paystate
EXPOSE 8080 8081
ENTRYPOINT ["/usr/local/bin/paystate"]
CMD ["serve"]
