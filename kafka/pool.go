package kafka

import (
	"context"
	"crypto/tls"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"tidemark/internal/pace"
)

const (
	// A connection idle for longer is tested before use: a commit sent into one that the broker has
	// closed would end without an answer.
	maxIdleUnchecked = time.Second
	maxIdle          = time.Minute
	// After a time-out, calls to that broker fail at once for this long, so that a frozen broker
	// costs one time-out instead of one per request.
	timeoutBackoff = 2 * time.Second
	// A call that finds only muted connections to a broker opens another, unless there are this many.
	maxMuted = 16
)

// pool lends out connections. A sarama.Broker serves one request at a time and is useless after a
// time-out, so each call has one to itself, and one that fails is closed.
type pool struct {
	config *sarama.Config
	tls    *tls.Config

	mu           sync.Mutex
	idle         map[string][]*conn // by address, least recently used first
	backoffUntil map[string]time.Time
	mutedUntil   map[string]time.Time // the latest of any connection
	closed       bool
}

type conn struct {
	*sarama.Broker
	config   *sarama.Config
	socket   net.Conn
	stream   net.Conn        // the socket, with TLS if that is on
	versions map[int16]int16 // the highest that the broker knows, by API key

	usedAt        time.Time
	checkedAt     time.Time // by an ApiVersions request
	mutedUntil    time.Time // the broker throttles it, and reads no request until then
	correlationID int32     // of the last request that send made
}

func newPool(config *sarama.Config, tls *tls.Config) *pool {
	return &pool{
		config: config, tls: tls, idle: map[string][]*conn{}, backoffUntil: map[string]time.Time{}, mutedUntil: map[string]time.Time{},
	}
}

// unsentError is a failure that came before the request left.
type unsentError struct{ error }

func (e unsentError) Unwrap() error { return e.error }

// call runs one request on a connection to the broker at addr.
func call[T any](ctx context.Context, p *pool, addr string, request func(*conn) (T, error)) (T, error) {
	var response T
	c, err := p.acquire(ctx, addr)
	if err != nil {
		err = unsentError{err}
	} else if err = c.run(ctx, func() (err error) { response, err = request(c); return err }); err == nil {
		p.release(addr, c)
		return response, nil
	}
	if timedOut(err) && ctx.Err() == nil {
		p.mu.Lock()
		p.backoffUntil[addr] = time.Now().Add(timeoutBackoff)
		p.mu.Unlock()
	}
	return response, brokerError{addr, err}
}

// run does some work on the connection, and closes it if that fails or ctx ends.
// Sarama takes no context, so closing the socket is the only way to interrupt it.
func (c *conn) run(ctx context.Context, work func() error) error {
	stop := context.AfterFunc(ctx, func() { _ = c.socket.Close() })
	err := work()
	if !stop() && err != nil {
		err = ctx.Err()
	}
	if err != nil || ctx.Err() != nil {
		c.close()
	}
	return err
}

func (c *conn) close() {
	_ = c.socket.Close()
	_ = c.Close()
	c.versions = nil
}

// fetchAPIVersions learns which requests the broker knows.
func (c *conn) fetchAPIVersions() error {
	response, err := c.ApiVersions(&sarama.ApiVersionsRequest{})
	if err != nil {
		return err
	}
	c.checkedAt = time.Now()
	c.versions = make(map[int16]int16, len(response.ApiKeys))
	for _, key := range response.ApiKeys {
		c.versions[key.ApiKey] = key.MaxVersion
	}
	return nil
}

func (p *pool) acquire(ctx context.Context, addr string) (*conn, error) {
	for ctx.Err() == nil {
		c, err := p.takeIdle(addr)
		switch {
		case err != nil:
			return nil, err
		case c == nil:
			return p.dial(ctx, addr)
		}
		if muted := time.Until(c.mutedUntil); muted > 0 && !pace.Sleep(ctx, muted) {
			c.close()
			break
		}
		ready := c.fetchAPIVersions
		if time.Since(c.usedAt) < maxIdleUnchecked {
			ready = c.renewSession // if the broker refuses that, it costs a new connection and not the request
		}
		if err := c.run(ctx, ready); err == nil || timedOut(err) {
			return c, err
		}
	}
	return nil, ctx.Err()
}

func (p *pool) takeIdle(addr string) (*conn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Now().Before(p.backoffUntil[addr]) {
		return nil, errTimedOut
	}
	idle := p.idle[addr]
	i := len(idle) - 1
	for now := time.Now(); i >= 0 && idle[i].mutedUntil.After(now); {
		i--
	}
	if i < 0 && len(idle) < maxMuted {
		return nil, nil
	}
	if i < 0 {
		i = slices.Index(idle, slices.MinFunc(idle, func(a, b *conn) int { return a.mutedUntil.Compare(b.mutedUntil) }))
	}
	c := idle[i]
	if wait := time.Until(c.mutedUntil); wait > maxThrottleWait {
		return nil, ThrottledError{wait}
	}
	p.idle[addr] = slices.Delete(idle, i, i+1)
	return c, nil
}

// throttledOfLate reports whether a broker has muted a connection within the last throttleMemory.
func (p *pool) throttledOfLate(addr string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Since(p.mutedUntil[addr]) < throttleMemory
}

func (p *pool) release(addr string, c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || c.versions == nil {
		c.close()
		return
	}
	c.usedAt = time.Now()
	if c.mutedUntil.After(p.mutedUntil[addr]) {
		p.mutedUntil[addr] = c.mutedUntil
	}
	idle := p.idle[addr]
	idle = append(idle, c)
	for ; time.Since(idle[0].usedAt) > maxIdle; idle = idle[1:] {
		idle[0].close()
	}
	p.idle[addr] = idle
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, idle := range p.idle {
		for _, c := range idle {
			c.close()
		}
	}
	clear(p.idle)
	p.closed = true
}
