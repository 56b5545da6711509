// Package handlers serves Tidemark over HTTP. Each handler parses a request, calls an operation, and renders the result.
package handlers

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"tidemark/internal/auth"
	"tidemark/internal/cluster"
	"tidemark/internal/metrics"
	"tidemark/internal/shares"
	"tidemark/offsets/access"
	"tidemark/static"
	"tidemark/web"
)

// Config is what the handlers work with.
type Config struct {
	Clusters       cluster.Set
	PublicURL      *url.URL // nil if people reach the server as it listens
	TrustedProxies []netip.Prefix
	Auth           *auth.Service
	Closing        <-chan struct{} // closed when answers that have no end of their own must end
	Demo           Demo            // if set, nobody signs in, and only requests to a loopback name are answered
}

// Demo stops and starts the demo's consumers.
type Demo interface {
	Groups() []web.DemoGroup
	SetRunning(group string, running bool) error
}

// server has the handlers as its methods. They get a cluster's services from the gate, for the actor who is asking.
type server struct {
	publicURL *url.URL
	auth      *auth.Service
	closing   <-chan struct{}
	demo      Demo
	findShare func(ctx context.Context, secret string) (*shares.Opened, error)
	rows      *web.RowCache
	exporter  *metrics.Exporter
	uploads   *uploads
}

// New returns the handler for all of Tidemark.
func New(config Config) http.Handler {
	s := &server{
		publicURL: config.PublicURL, auth: config.Auth, closing: config.Closing, demo: config.Demo,
		findShare: config.Clusters.OpenShare, rows: web.NewRowCache(), exporter: metrics.NewExporter(),
		uploads: newUploads(uploadSpace, StallTimeout),
	}
	gate := gate{s, config.Clusters}
	e := echo.New()
	e.IPExtractor = clientAddress(config.TrustedProxies)
	e.HTTPErrorHandler = s.renderError
	e.Use(middleware.RecoverWithConfig(middleware.RecoverConfig{LogErrorFunc: withStack}), s.protect, noteAddress)
	e.Pre(dropStalled(StallTimeout), ignoreBodyOfGet, s.locate)

	e.GET("/healthz", func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") })
	e.GET("/readyz", gate.ready)
	e.GET("/metrics", s.metrics, gate.scraper)
	e.GET("/s/:secret", s.shared)
	e.GET("/s/:secret/chart", s.sharedChart)
	e.GET("/static/*", echo.StaticDirectoryHandler(static.Files, false), cacheForever)

	s.routeAPI(e, gate.bearer)
	e.POST("/snapshots/import", s.importSnapshot, gate.signedIn, needs(access.Operator), s.uploads.accept(offsetFileForm))
	e.POST("/log/formats", s.changeFormats, gate.signedIn, needs(access.Reader), s.uploads.accept(descriptorForm))

	accounts := e.Group("", s.uploads.accept(accountForm))
	if s.demo == nil {
		s.routeAccounts(accounts, gate.signedIn)
	} else {
		accounts.POST("/demo", s.switchConsumers)
	}
	s.routePages(e.Group("", gate.signedIn, needs(access.Viewer), s.uploads.accept(pageForm)))
	return e
}

func (s *server) routeAccounts(g *echo.Group, signedIn echo.MiddlewareFunc) {
	guessing := limitGuesses(echo.Context.RealIP)
	g.GET("/signin", s.signInForm)
	g.POST("/signin", s.signIn, guessing, limitGuesses(nameTried))
	if s.auth.OIDC != nil {
		g.GET("/signin/start", s.beginOIDC)
		g.GET("/signin/callback", s.finishOIDC, guessing) // since each failure is audited
	}
	g.GET("/setup", s.setupForm)
	g.POST("/setup", s.setUp, guessing)
	g.GET("/welcome", s.welcomeForm)
	g.POST("/welcome", s.welcome, guessing)
	g.POST("/signout", s.signOut)
	g.GET("/account", s.accountForm, signedIn)
	g.POST("/account", s.changePassword, signedIn, guessing)
	g.GET("/account/tokens", s.accountForm, signedIn)
	g.POST("/account/tokens", s.changeTokens, signedIn)
	g.Match([]string{http.MethodGet, http.MethodPost}, "/people", s.people, signedIn)
	g.Match([]string{http.MethodGet, http.MethodPost}, "/people/:id", s.person, signedIn)
}

func (s *server) routePages(g *echo.Group) {
	operator, admin := needs(access.Operator), needs(access.Admin)
	g.POST("/zone", setZone)
	g.GET("/switch", s.switchCluster)
	g.GET("/jump", s.jump)
	g.GET("/", s.groups)
	g.GET("/group", s.group)
	g.GET("/group/chart", s.chart)
	g.GET("/group/at", s.groupAt)
	g.POST("/group/at", s.actOnGroupAt)
	g.GET("/gone", s.goneGroups)
	g.GET("/groups/delete", s.deleteGroupsForm, operator)
	g.POST("/groups/delete", s.deleteGroups, operator)
	g.GET("/lag.csv", s.lagSheet)

	g.GET("/topics", s.topics)
	g.GET("/topics/new", formPage(web.NewTopicPage), admin)
	g.POST("/topics/new", s.createTopic)
	g.GET("/topic", s.topic)
	g.GET("/topic/delete", formPage(web.DeleteTopicPage), admin)
	g.POST("/topic/delete", s.deleteTopic)
	g.GET("/topic/produce", formPage(web.ProducePage), admin)
	g.POST("/topic/produce", s.produce)
	g.GET("/log", s.log, withFormats)
	g.GET("/log/formats", s.formats)
	g.GET("/log.jsonl", s.downloadMatches)
	g.GET("/log/batches", s.batches)
	g.GET("/log/record", s.record, withFormats)
	g.POST("/log/record", s.moveToRecord, withFormats)
	g.GET("/log/download", s.download)

	g.GET("/move", s.moveForm, operator)
	g.POST("/move", s.move, operator)
	g.GET("/plans", s.plans)
	g.GET("/plans/:id", s.plan)
	g.POST("/plans/:id", s.actOnPlan)
	g.GET("/plans/:id/export", s.exportPlan)
	g.GET("/plans/:id/records", s.firstRecords)
	g.GET("/plans/:id/records.jsonl", s.downloadPlanRecords)

	g.GET("/snapshots", s.snapshots)
	g.GET("/snapshots/new", s.newSnapshotForm, operator)
	g.POST("/snapshots/new", s.takeSnapshot)
	g.GET("/snapshots/import", formPage(web.ImportPage), operator)
	g.GET("/snapshots/:id", s.snapshot)
	g.GET("/snapshots/:id/export", s.exportSnapshot)
	g.GET("/snapshots/:id/compare", s.compareSnapshot)
	g.GET("/snapshots/:id/edit", s.editSnapshotForm)
	g.POST("/snapshots/:id/edit", s.editSnapshot)
	g.GET("/snapshots/:id/restore", s.restoreForm)
	g.POST("/snapshots/:id/restore", s.restore)
	g.GET("/snapshots/:id/delete", s.deleteSnapshotForm)
	g.POST("/snapshots/:id/delete", s.deleteSnapshot)

	g.GET("/audit", s.audit)
	g.GET("/audit.csv", s.auditSheet)
	g.GET("/audit/:id", s.auditEntry)
	g.POST("/audit/:id", s.putBack)

	g.GET("/share", s.shareForm)
	g.POST("/share", s.createShare)
	g.GET("/shares", s.shares)
	g.POST("/shares", s.revokeShare)
	g.GET("/alerts", s.alerts)
	g.POST("/alerts", s.changeAlerts)
	g.POST("/alerts/destinations", s.changeDestinations)
	g.GET("/owners", s.owners)
	g.POST("/owners", s.changeOwners)
}

func (s *server) switchConsumers(c echo.Context) error {
	group, run := c.FormValue("stop"), false
	if group == "" {
		group, run = c.FormValue("start"), true
	}
	if err := s.demo.SetRunning(group, run); err != nil {
		return err
	}
	return goBack(c)
}
