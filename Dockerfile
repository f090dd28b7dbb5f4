# The builder needs Go, a shell and a CA bundle.
ARG BUILDER=docker.io/library/golang:1.26
FROM ${BUILDER} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=unknown
ENV CGO_ENABLED=0
RUN go build -trimpath -ldflags "-s -w -X main.version=${VERSION}" -o /out/ ./coredns ./cmd/kubectl-activegroups \
 && go run -trimpath ./build/setcap /out/coredns \
 && go run -C build/geodb -trimpath . /out/GeoLite2-City-demo.mmdb

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/ /
COPY LICENSE /licenses/
USER 65532:65532
WORKDIR /
EXPOSE 53/udp 53/tcp 8080 8181 9153
ENTRYPOINT ["/coredns"]
