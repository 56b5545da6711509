package handlers

import (
	"github.com/labstack/echo/v4"

	"tidemark/internal/cluster"
	"tidemark/internal/metrics"
)

func (s *server) metrics(c echo.Context) error {
	who := callerOf(c.Request().Context())
	scraped := who.visible
	if c.QueryParam("cluster") != "" {
		scraped = clusterList{who.services}
	}
	c.Response().Header().Set(echo.HeaderContentType, "text/plain; version=0.0.4; charset=utf-8")
	return s.exporter.Write(c.Response(), each(scraped, func(svc *cluster.Services) metrics.Cluster {
		return metrics.Cluster{
			Name: svc.Cluster, URL: s.origin(c) + "c/" + svc.Cluster + "/", View: svc.Groups().View(),
			Leading: svc.Leading(), Leader: svc.Leader(),
		}
	}))
}
