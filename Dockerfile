FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY pkg pkg
ARG TARGETARCH
ARG VERSION
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -o /out/ \
    -ldflags "-s -w ${VERSION:+-X github.com/dc-apiserver/dc-apiserver/pkg/version.release=$VERSION}" ./cmd/apiserver ./cmd/deployer

# Users' deployer scripts need /bin/sh, and registries need the CA certificates.
FROM busybox:1.37
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/apiserver /usr/bin/apiserver
COPY --from=build /out/deployer /usr/bin/openshift-deploy
USER 65532
ENTRYPOINT ["/usr/bin/apiserver"]
