package handlers

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"tidemark/offsets/audit"
)

// protect refuses requests that another site has a browser send, and keeps pages from loading or running
// anything that is not ours.
func (s *server) protect(next echo.HandlerFunc) echo.HandlerFunc {
	origins := http.NewCrossOriginProtection()
	if s.publicURL != nil { // a proxy may send another Host
		_ = origins.AddTrustedOrigin(s.publicURL.Scheme + "://" + s.publicURL.Host)
	}
	return func(c echo.Context) error {
		header := c.Response().Header()
		header.Set(
			"Content-Security-Policy", "default-src 'self'; base-uri 'self'; form-action 'self'; frame-ancestors 'none'; object-src 'none'",
		)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		// A hostile page can point a name of its own at 127.0.0.1, and the demo has no sign-in to stop it.
		if s.demo != nil && !IsLoopback((&url.URL{Host: c.Request().Host}).Hostname()) {
			return echo.NewHTTPError(http.StatusForbidden, "The demo answers only at localhost.")
		}
		if origins.Check(c.Request()) != nil {
			return echo.NewHTTPError(http.StatusForbidden, "This request came from another site, so it was refused.")
		}
		return next(c)
	}
}

// IsLoopback reports whether a host name or address can only mean this machine.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func cacheForever(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		c.Response().Header().Set("Cache-Control", "public, max-age=31536000, immutable")
		return next(c)
	}
}

// limitGuesses allows a burst of 20 tries at a password, and then one every 5 seconds, for each key.
func limitGuesses(key func(echo.Context) string) echo.MiddlewareFunc {
	return middleware.RateLimiterWithConfig(middleware.RateLimiterConfig{
		IdentifierExtractor: func(c echo.Context) (string, error) { return key(c), nil },
		Store: middleware.NewRateLimiterMemoryStoreWithConfig(middleware.RateLimiterMemoryStoreConfig{
			Rate: 0.2, Burst: 20, ExpiresIn: 10 * time.Minute,
		}),
		DenyHandler: func(echo.Context, string, error) error {
			return echo.NewHTTPError(http.StatusTooManyRequests, "Too many tries. Wait a minute.")
		},
	})
}

func nameTried(c echo.Context) string {
	return fmt.Sprintf("%.100s", strings.ToLower(strings.TrimSpace(c.FormValue("name"))))
}

// noteAddress has each audit entry that a request causes record the client's address.
func noteAddress(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		c.SetRequest(c.Request().WithContext(audit.WithAddress(c.Request().Context(), c.RealIP())))
		return next(c)
	}
}

// clientAddress believes X-Forwarded-For only as far as trusted proxies have written it.
func clientAddress(proxies []netip.Prefix) echo.IPExtractor {
	options := []echo.TrustOption{echo.TrustLoopback(false), echo.TrustLinkLocal(false), echo.TrustPrivateNet(false)}
	for _, proxy := range proxies {
		options = append(options, echo.TrustIPRange(&net.IPNet{
			IP: proxy.Masked().Addr().AsSlice(), Mask: net.CIDRMask(proxy.Bits(), proxy.Addr().BitLen()),
		}))
	}
	return echo.ExtractIPFromXFFHeader(options...)
}
