// Package handlers serves Tidemark over HTTP. Each handler parses a request, calls an operation, and renders the result.
package handlers

import (
	"net/http"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"tidemark/internal/auth"
	"tidemark/internal/ops"
	"tidemark/static"
	"tidemark/web"
)

// Config is what the handlers work with.
type Config struct {
	Cluster *ops.Cluster
	Auth    *auth.Service
	Closing <-chan struct{} // closed when answers that have no end of their own must end
	Demo    Demo            // if set, nobody signs in, and only requests to a loopback name are answered
}

// Demo stops and starts the demo's consumers.
type Demo interface {
	Groups() []web.DemoGroup
	SetRunning(group string, running bool) error
}

type server struct {
	Config
}

// New returns the handler for all of Tidemark.
func New(config Config) http.Handler {
	s := &server{config}
	e := echo.New()
	e.IPExtractor = echo.ExtractIPDirect()
	e.HTTPErrorHandler = s.renderError
	e.Use(middleware.RecoverWithConfig(middleware.RecoverConfig{LogErrorFunc: withStack}), s.frame, s.protect)

	e.GET("/healthz", func(c echo.Context) error { return c.String(http.StatusOK, "ok\n") })
	e.GET("/readyz", s.ready)
	e.GET("/static/*", echo.StaticDirectoryHandler(static.Files, false), keepForGood)

	s.routeAPI(e)
	e.POST("/snapshots/import", s.importSnapshot, s.signedIn) // takes more than the other forms

	pages := e.Group("", middleware.BodyLimit("4M"))
	if s.Demo == nil {
		guessing := limitGuesses()
		pages.GET("/signin", s.signInForm)
		pages.POST("/signin", s.signIn, guessing)
		pages.GET("/setup", s.setupForm)
		pages.POST("/setup", s.setUp, guessing)
		pages.POST("/signout", s.signOut)
		pages.GET("/account", s.accountForm, s.signedIn)
		pages.POST("/account", s.changePassword, s.signedIn, guessing)
		pages.GET("/account/tokens", s.accountForm, s.signedIn)
		pages.POST("/account/tokens", s.changeTokens, s.signedIn)
	} else {
		pages.POST("/demo", s.switchConsumers)
	}
	s.routePages(pages.Group("", s.signedIn))
	return e
}

func (s *server) routePages(g *echo.Group) {
	g.POST("/zone", setZone)
	g.GET("/", s.groups)
	g.GET("/group", s.group)
	g.GET("/group/chart", s.chart)
	g.GET("/group/at", s.moment)
	g.POST("/group/at", s.actOnMoment)
	g.GET("/gone", s.goneGroups)
	g.GET("/lag.csv", s.lagSheet)

	g.GET("/topics", s.topics)
	g.GET("/topics/new", formPage(web.NewTopicPage))
	g.POST("/topics/new", s.createTopic)
	g.GET("/topic", s.topic)
	g.GET("/topic/delete", formPage(web.DeleteTopicPage))
	g.POST("/topic/delete", s.deleteTopic)
	g.GET("/topic/produce", formPage(web.ProducePage))
	g.POST("/topic/produce", s.produce)
	g.GET("/log", s.log)
	g.GET("/log.jsonl", s.downloadMatches)
	g.GET("/log/batches", s.batches)
	g.GET("/log/record", s.record)
	g.POST("/log/record", s.moveToRecord)
	g.GET("/log/download", s.download)

	g.GET("/move", s.moveForm)
	g.POST("/move", s.move)
	g.GET("/plans", s.plans)
	g.GET("/plans/:id", s.plan)
	g.POST("/plans/:id", s.actOnPlan)
	g.GET("/plans/:id/export", s.exportPlan)
	g.GET("/plans/:id/records", s.firstRecords)

	g.GET("/snapshots", s.snapshots)
	g.GET("/snapshots/new", s.newSnapshotForm)
	g.POST("/snapshots/new", s.takeSnapshot)
	g.GET("/snapshots/import", formPage(web.ImportPage))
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
}

func (s *server) ready(c echo.Context) error {
	if !s.Cluster.Ready(c.Request().Context()) {
		return c.String(http.StatusServiceUnavailable, "not ready\n")
	}
	return c.String(http.StatusOK, "ready\n")
}

func (s *server) switchConsumers(c echo.Context) error {
	group, run := c.FormValue("stop"), false
	if group == "" {
		group, run = c.FormValue("start"), true
	}
	if err := s.Demo.SetRunning(group, run); err != nil {
		return err
	}
	return goBack(c)
}
