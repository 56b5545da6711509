package testenv

import (
	"encoding/binary"
	"io"
	"net"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Proxy stands before each broker of a cluster without TLS. It counts what passes, and can delay or change the answers.
type Proxy struct {
	Delay time.Duration // added to each round trip
	// Rewrite may change the answers to ApiVersions, ListGroups and DescribeGroups.
	Rewrite func(kmsg.Response)

	Brokers  []string // the proxy's own addresses, once it has started
	Requests atomic.Int64
	Bytes    atomic.Int64 // both ways

	ports map[int32]int32 // its own, by the broker's
}

// Start listens for each of a cluster's brokers.
func (p *Proxy) Start(t testing.TB, brokers []string) *Proxy {
	t.Helper()
	p.ports = map[int32]int32{}
	listeners := make([]net.Listener, len(brokers))
	for i, broker := range brokers {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		Check(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		listeners[i], p.Brokers = listener, append(p.Brokers, listener.Addr().String())
		p.ports[portOf(t, broker)] = portOf(t, listener.Addr().String())
	}
	for i, listener := range listeners {
		go func() {
			for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
				broker, err := new(net.Dialer).DialContext(t.Context(), "tcp", brokers[i])
				if err != nil {
					_ = client.Close()
					continue
				}
				p.connect(client, broker)
			}
		}()
	}
	return p
}

func portOf(t testing.TB, addr string) int32 {
	_, text, err := net.SplitHostPort(addr)
	Check(t, err)
	port, err := strconv.ParseInt(text, 10, 32)
	Check(t, err)
	return int32(port)
}

// connect carries one connection. Answers are delayed each by itself, so that many requests can be under way, as on a long wire.
func (p *Proxy) connect(client, broker net.Conn) {
	type delayed struct {
		frame []byte
		due   time.Time
	}
	const underWay = 1024
	expected, answers := make(chan kmsg.Response, underWay), make(chan delayed, underWay)
	go func() {
		defer func() { _ = broker.Close() }()
		for frame, err := p.read(client); err == nil; frame, err = p.read(client) {
			p.Requests.Add(1)
			expected <- responseTo(frame)
			writeFrame(broker, frame)
		}
	}()
	go func() {
		defer close(answers)
		for frame, err := p.read(broker); err == nil; frame, err = p.read(broker) {
			answers <- delayed{p.rewritten(frame, <-expected), time.Now().Add(p.Delay)}
		}
	}()
	go func() {
		defer func() { _ = client.Close() }()
		for answer := range answers {
			time.Sleep(time.Until(answer.due))
			writeFrame(client, answer.frame)
		}
	}()
}

func (p *Proxy) read(from net.Conn) ([]byte, error) {
	var size uint32
	if err := binary.Read(from, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	frame := make([]byte, size)
	n, err := io.ReadFull(from, frame)
	p.Bytes.Add(int64(4 + n))
	return frame, err
}

// writeFrame drops its error, since the next read of the connection fails too.
func writeFrame(to net.Conn, frame []byte) {
	_, _ = (&net.Buffers{binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame}).WriteTo(to)
}

// responseTo returns an empty answer to a request, or nil if its answer passes as it is.
func responseTo(request []byte) kmsg.Response {
	key := kmsg.Key(binary.BigEndian.Uint16(request))
	switch key { //nolint:exhaustive // The rest pass.
	case kmsg.Metadata, kmsg.FindCoordinator, kmsg.ApiVersions, kmsg.ListGroups, kmsg.DescribeGroups:
		response := key.Response()
		response.SetVersion(int16(binary.BigEndian.Uint16(request[2:])))
		return response
	}
	return nil
}

// rewritten puts the proxy's ports in place of the brokers', and lets Rewrite have its way.
func (p *Proxy) rewritten(frame []byte, response kmsg.Response) []byte {
	if response == nil {
		return frame
	}
	header := 4 // the correlation id
	if response.IsFlexible() && response.Key() != kmsg.ApiVersions.Int16() {
		header++ // and no tags
	}
	if response.ReadFrom(frame[header:]) != nil { // as when a broker answers ApiVersions in an older version
		return frame
	}
	switch r := response.(type) {
	case *kmsg.MetadataResponse:
		for i := range r.Brokers {
			r.Brokers[i].Port = p.ports[r.Brokers[i].Port]
		}
	case *kmsg.FindCoordinatorResponse:
		r.Port = p.ports[r.Port]
		for i := range r.Coordinators {
			r.Coordinators[i].Port = p.ports[r.Coordinators[i].Port]
		}
	default:
		if p.Rewrite == nil {
			return frame
		}
		p.Rewrite(response)
	}
	return response.AppendTo(frame[:header:header])
}
