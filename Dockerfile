FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.release=$VERSION" -o /out/weir ./cmd/weir

FROM scratch
# For https:// upstreams and rediss:// stores.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/weir /weir
USER 65532:65532
# Nothing outside a container can reach its loopback.
ENV WEIR_LISTEN=:8080 WEIR_ADMIN=:8090
EXPOSE 8080 8090
ENTRYPOINT ["/weir"]
CMD ["serve"]
