package handlers

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"tidemark/internal/cluster"
	"tidemark/internal/usererr"
	"tidemark/offsets/access"
)

// caller is what a handler knows of who is asking.
type caller struct {
	services *cluster.Services // on the cluster that the request names
	visible  clusterList
	origin   string // Tidemark's own URL
}

type callerKey struct{}

func setCaller(c echo.Context, who *caller) {
	c.SetRequest(c.Request().WithContext(context.WithValue(c.Request().Context(), callerKey{}, who)))
}

func callerOf(ctx context.Context) *caller {
	who, _ := ctx.Value(callerKey{}).(*caller)
	return who
}

func servicesOf(c echo.Context) *cluster.Services { return callerOf(c.Request().Context()).services }

func actorOf(c echo.Context) access.Actor { return servicesOf(c).Actor }

// clusterList is an actor's services on each cluster that the actor may see.
type clusterList []*cluster.Services

func (l clusterList) names() []string {
	return each(l, func(svc *cluster.Services) string { return svc.Cluster })
}

func (l clusterList) find(name string) (*cluster.Services, error) {
	if i := slices.Index(l.names(), name); i >= 0 {
		return l[i], nil
	}
	names := cmp.Or(strings.Join(l.names(), ", "), "none")
	return nil, usererr.InField("cluster", usererr.NotFound.Errorf("There is no cluster named %s. You may see: %s.", name, names))
}

// needs turns away early those whom the services would refuse, so that nobody fills in a form in vain.
func needs(role access.Role) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			if err := servicesOf(c).Need(role); err != nil {
				return err
			}
			return next(c)
		}
	}
}
