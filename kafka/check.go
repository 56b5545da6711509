package kafka

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/IBM/sarama"
)

// Steps lists the steps of the client's connections.
func (c *Client) Steps() []Step {
	steps := []Step{StepAddress}
	if c.pool.tls != nil {
		steps = append(steps, StepTLS)
	}
	if c.pool.config.Net.SASL.Enable {
		steps = append(steps, StepSASL)
	}
	return append(steps, StepProtocol)
}

// Try makes a new connection to a broker. If that fails, it tells at which step.
func (c *Client) Try(ctx context.Context, addr string) (failed Step, err error) {
	b, err := c.pool.dial(ctx, addr)
	if err != nil {
		failure, _ := errors.AsType[connectError](err)
		return failure.step, err
	}
	c.pool.release(addr, b)
	return "", nil
}

// Broker is a broker as the cluster advertises it.
type Broker struct {
	ID   int32
	Addr string
}

// Advertised asks one broker for the cluster's id and brokers.
func (c *Client) Advertised(ctx context.Context, addr string) (clusterID string, brokers []Broker, err error) {
	response, err := call(ctx, c.pool, addr, func(b *conn) (*sarama.MetadataResponse, error) {
		request := sarama.NewMetadataRequest(sarama.MaxVersion, nil)
		request.Topics = []string{} // none, where nil means all
		return b.GetMetadata(request)
	})
	if err != nil {
		return "", nil, explainedError{err}
	}
	for _, broker := range response.Brokers {
		brokers = append(brokers, Broker{broker.ID(), broker.Addr()})
	}
	slices.SortFunc(brokers, func(a, b Broker) int { return cmp.Compare(a.ID, b.ID) })
	if response.ClusterID != nil {
		clusterID = *response.ClusterID
	}
	return clusterID, brokers, nil
}
