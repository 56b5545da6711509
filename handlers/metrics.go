package handlers

import (
	"slices"

	"github.com/labstack/echo/v4"

	"tidemark/internal/metrics"
	"tidemark/internal/ops"
)

func (s *server) metrics(c echo.Context) error {
	actor, err := s.tokenHolder(c.Request())
	if err != nil {
		return err
	}
	desks := s.desksOf(actor)
	if name := c.QueryParam("cluster"); name != "" {
		if _, err := s.deskFor(actor, name); err != nil {
			return err
		}
		desks = slices.DeleteFunc(desks, func(d *ops.Desk) bool { return d.Name != name })
	}
	c.Response().Header().Set(echo.HeaderContentType, "text/plain; version=0.0.4; charset=utf-8")
	return metrics.Write(c.Response(), each(desks, func(d *ops.Desk) metrics.Cluster {
		return metrics.Cluster{Name: d.Name, View: d.View(), Leading: d.Leading()}
	}))
}
