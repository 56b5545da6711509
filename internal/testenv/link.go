package testenv

import (
	"net"
	"net/url"
	"sync"
	"testing"
)

// Link carries connections to a test database, and can be cut as a network is: in silence.
type Link struct {
	URL string
	cut sync.RWMutex
}

// NewLink returns a link to a database from Database.
func NewLink(t testing.TB, database string) *Link {
	t.Helper()
	address, err := url.Parse(database)
	Check(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	l := &Link{URL: "postgres://tidemark@" + listener.Addr().String() + address.Path + "?sslmode=disable"}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := new(net.Dialer).DialContext(t.Context(), "unix", address.Query().Get("host")+"/.s.PGSQL.5432"); err == nil {
				go l.carry(near, far)
				go l.carry(far, near)
			}
		}
	}()
	return l
}

func (l *Link) carry(from, to net.Conn) {
	defer func() { _ = to.Close() }()
	for buffer, err := make([]byte, 32<<10), error(nil); err == nil; {
		var n int
		n, err = from.Read(buffer)
		l.cut.RLock()
		_, _ = to.Write(buffer[:n])
		l.cut.RUnlock()
	}
}

// Cut holds back everything, closing too, until mend is called.
func (l *Link) Cut() (mend func()) {
	l.cut.Lock()
	return sync.OnceFunc(l.cut.Unlock)
}
