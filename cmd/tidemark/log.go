package main

import (
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
)

// logFormat is the form of the server's log, which goes to standard error.
type logFormat string

const jsonLog logFormat = "json"

// install makes this the format of slog, and so of the package log, which net/http writes to.
func (f logFormat) install() {
	if f == jsonLog {
		slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	}
}

func (f logFormat) announce(public *url.URL) {
	address := strings.TrimSuffix(public.String(), "/")
	if f == jsonLog {
		slog.Info("Tidemark is serving", "url", address)
		return
	}
	fmt.Fprintln(os.Stderr, "Tidemark is at", address)
}

// offerSetup prints the link that creates the first admin. A JSON log is meant for collectors, so the link's secret stays out of it.
func (f logFormat) offerSetup(public *url.URL, secret string) {
	out := os.Stderr
	if f == jsonLog {
		slog.Info("there is no admin yet; the link that creates one is on standard output")
		out = os.Stdout
	}
	_, _ = fmt.Fprintf(out, "Create the first admin at %ssetup?secret=%s\n", public, secret)
}
