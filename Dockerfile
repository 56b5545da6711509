FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /tidemark ./cmd/tidemark && mkdir -m 1777 /empty

# The image has no PostgreSQL, so give it TIDEMARK_DATABASE_URL.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65534:65534 /empty /tmp
COPY --from=build /tidemark /tidemark
USER 65534:65534
ENV TIDEMARK_LISTEN=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["/tidemark"]
CMD ["serve"]
