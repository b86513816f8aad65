# Build from the root of the checkout: docker build -f examples/team/Dockerfile .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /amp ./cmd/amp

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /amp /usr/local/bin/amp
EXPOSE 9527
HEALTHCHECK --interval=10s --timeout=5s CMD ["amp", "status"]
ENTRYPOINT ["amp"]
