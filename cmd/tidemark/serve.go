package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/alecthomas/kong"

	"tidemark/handlers"
	"tidemark/internal/auth"
	"tidemark/internal/cluster"
)

type serveCommand struct {
	Settings
	Database
	Listen         string         `env:"TIDEMARK_LISTEN" default:"127.0.0.1:8080" help:"Address to serve on."`
	TLSCert        string         `env:"TIDEMARK_TLS_CERT" and:"tls" type:"path" placeholder:"FILE" help:"Serve HTTPS with this certificate chain, in PEM."`
	TLSKey         string         `env:"TIDEMARK_TLS_KEY" and:"tls" type:"path" placeholder:"FILE" help:"Its key."`
	TrustedProxies []netip.Prefix `env:"TIDEMARK_TRUSTED_PROXIES" placeholder:"CIDR" help:"Proxies whose X-Forwarded-For tells a client's address."`
	LogFormat      logFormat      `env:"TIDEMARK_LOG_FORMAT" enum:"text,json" default:"text" help:"Of the log on standard error: text or json."`
}

// adminToken has no flag, which other users of the machine could read.
func adminToken() string { return strings.TrimSpace(os.Getenv("TIDEMARK_ADMIN_TOKEN")) }

func (s *serveCommand) Validate() error {
	if token := adminToken(); token != "" && len(token) < 20 {
		return errors.New("TIDEMARK_ADMIN_TOKEN must have 20 characters or more")
	}
	if s.TLSCert != "" {
		if _, err := tls.LoadX509KeyPair(s.TLSCert, s.TLSKey); err != nil {
			return fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
	}
	_, err := s.check("http://localhost")
	return err
}

func (s *serveCommand) Run(ctx context.Context, parsed *kong.Context) error {
	s.LogFormat.install()
	_, _ = memlimit.Set() // it fails where there are no cgroups, and so no limit to keep to
	err := s.run(ctx)
	if err != nil && s.LogFormat == jsonLog { // main would print it as text
		slog.ErrorContext(ctx, "Tidemark stopped", "error", err)
		parsed.Exit(1)
	}
	return err
}

func (s *serveCommand) run(ctx context.Context) error {
	listener, ownURL, err := listen(ctx, s.Listen, s.TLSCert, s.TLSKey)
	if err != nil {
		return err
	}
	checked, err := s.check(ownURL)
	if err != nil {
		return err
	}
	db, closeDB, err := s.open(ctx, startEmbedded)
	if err != nil {
		return err
	}
	defer closeDB()
	config := handlers.Config{Clusters: cluster.New(db, checked.clusters...), Auth: auth.New(db), TrustedProxies: s.TrustedProxies}
	config.Auth.AdminToken, config.Auth.OIDC = adminToken(), checked.oidc
	if s.PublicURL != "" {
		config.PublicURL = checked.public
	}
	if err := config.Clusters.Declare(ctx); err != nil {
		return err
	}
	needsSetup, err := config.Auth.NeedsSetup(ctx)
	if err != nil {
		return err
	}
	s.LogFormat.announce(checked.public)
	if needsSetup {
		secret, err := config.Auth.NewSetupSecret(ctx)
		if err != nil {
			return err
		}
		s.LogFormat.offerSetup(checked.public, secret)
	}
	return serve(ctx, listener, config)
}

// listen listens, with TLS if it is given a certificate, and returns the URL that this gives.
func listen(ctx context.Context, addr, certFile, keyFile string) (net.Listener, string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return nil, "", fmt.Errorf("%w; choose another address with --listen", err)
	}
	host, port, _ := net.SplitHostPort(listener.Addr().String())
	if net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	if certFile == "" {
		return listener, "http://" + net.JoinHostPort(host, port), nil
	}
	certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, "", err
	}
	secured := &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}}
	return tls.NewListener(listener, secured), "https://" + net.JoinHostPort(host, port), nil
}

// serve runs the clusters and the web server until ctx ends, and lets plans that are being applied finish.
func serve(ctx context.Context, listener net.Listener, config handlers.Config) error {
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	var wg sync.WaitGroup
	defer wg.Wait()
	defer stop()
	wg.Go(func() { config.Clusters.Run(running) })

	config.Closing = ctx.Done()
	server := handlers.NewServer(config)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		grace, cancel := context.WithCancel(running)
		defer cancel()
		wg.Go(func() { // other requests get a minute, from when the last plan has ended
			config.Clusters.Drain()
			time.AfterFunc(time.Minute, cancel)
		})
		return server.Shutdown(grace)
	}
}
