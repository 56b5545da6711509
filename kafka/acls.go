package kafka

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Operations is what Tidemark may do to a resource, as a broker tells it (KIP-430).
type Operations int32

// The operations that Tidemark needs.
const (
	OpRead            Operations = 1 << kmsg.ACLOperationRead
	OpWrite           Operations = 1 << kmsg.ACLOperationWrite
	OpDelete          Operations = 1 << kmsg.ACLOperationDelete
	OpDescribe        Operations = 1 << kmsg.ACLOperationDescribe
	OpDescribeConfigs Operations = 1 << kmsg.ACLOperationDescribeConfigs
)

// Rights is what the cluster allows Tidemark.
type Rights struct {
	Cluster        Operations
	Topics, Groups map[string]Operations // those that Kafka lists, which leaves out topics that may not be described
	// A made-up name may be described only under an ACL for all names. Without one, the lists may be incomplete.
	AnyTopic, AnyGroup bool
}

// ErrRightsUntold is the answer of brokers before 2.3, and of services that have another kind of permissions.
var ErrRightsUntold = errors.New("the brokers do not tell what is allowed")

// Rights asks some brokers, which should be all, what Tidemark may do. It changes nothing: even to ask for a
// group's coordinator could create __consumer_offsets, so each broker is asked about the groups that it lists.
func (c *Client) Rights(ctx context.Context, brokers []Broker) (*Rights, error) {
	rights, madeUp := &Rights{Topics: map[string]Operations{}, Groups: map[string]Operations{}}, "tidemark-check-"+rand.Text()
	told, err := call(ctx, c.pool, brokers[0].Addr, func(b *conn) (bool, error) {
		if b.versions[int16(kmsg.Metadata)] < 8 || b.versions[int16(kmsg.DescribeGroups)] < 3 {
			return false, nil
		}
		return true, errors.Join(rights.readTopics(b, madeUp), rights.readBrokerConfigs(b, brokers[0].ID))
	})
	if err == nil && !told {
		err = ErrRightsUntold
	}
	for i := 0; i < len(brokers) && err == nil; i++ {
		var groups map[string]*fetchedGroup
		if groups, err = c.listGroups(ctx, brokers[i].Addr); err == nil {
			_, err = call(ctx, c.pool, brokers[i].Addr, func(b *conn) (struct{}, error) {
				return struct{}{}, rights.readGroups(b, slices.Collect(maps.Keys(groups)), madeUp)
			})
		}
	}
	if errors.Is(err, ErrRightsUntold) {
		return nil, ErrRightsUntold
	} else if err != nil {
		return nil, explainedError{err}
	}
	return rights, nil
}

// operationsOf reads the operations on a resource that the broker has just described, so Describe must be among them.
func operationsOf(bits int32) (Operations, error) {
	if Operations(bits)&OpDescribe == 0 {
		return 0, ErrRightsUntold
	}
	return Operations(bits), nil
}

func (r *Rights) readTopics(b *conn, madeUp string) error {
	// Later versions no longer tell the operations on the cluster.
	request := &kmsg.MetadataRequest{Version: 10, IncludeClusterAuthorizedOperations: true, IncludeTopicAuthorizedOperations: true}
	response := kmsg.NewPtrMetadataResponse()
	err := b.send(request, response)
	if err != nil {
		return err
	}
	if response.AuthorizedOperations < 0 {
		return ErrRightsUntold
	}
	r.Cluster = Operations(response.AuthorizedOperations)
	for _, topic := range response.Topics {
		if topic.ErrorCode != 0 || topic.Topic == nil {
			continue
		}
		if r.Topics[*topic.Topic], err = operationsOf(topic.AuthorizedOperations); err != nil {
			return err
		}
	}
	unknown, err := b.GetMetadata(sarama.NewMetadataRequest(sarama.MaxVersion, []string{madeUp}))
	r.AnyTopic = err == nil && len(unknown.Topics) == 1 && !Denied(unknown.Topics[0].Err)
	return err
}

// readBrokerConfigs tries DescribeConfigs, since without Describe on the cluster, Kafka tells none of the operations on it.
func (r *Rights) readBrokerConfigs(b *conn, id int32) error {
	response, err := b.DescribeConfigs(&sarama.DescribeConfigsRequest{Version: 2, Resources: []*sarama.ConfigResource{
		{Type: sarama.BrokerResource, Name: strconv.Itoa(int(id)), ConfigNames: []string{"offsets.retention.minutes"}},
	}})
	if errors.Is(err, sarama.ErrUnsupportedVersion) {
		return nil
	}
	if err == nil && len(response.Resources) == 1 && response.Resources[0].ErrorCode == 0 {
		r.Cluster |= OpDescribeConfigs
	}
	return err
}

func (r *Rights) readGroups(b *conn, listed []string, madeUp string) error {
	for names := range slices.Chunk(append(listed, madeUp), 500) {
		// Up to version 5, a group that is not a classic one is no error.
		response, err := b.DescribeGroups(&sarama.DescribeGroupsRequest{Version: 5, Groups: names, IncludeAuthorizedOperations: true})
		if err != nil {
			return err
		}
		for _, group := range response.Groups {
			denied := group.Err == sarama.ErrGroupAuthorizationFailed
			switch {
			case group.GroupId == madeUp: // Kafka checks the permission before it finds that it is not the coordinator
				r.AnyGroup = !denied
			case denied:
				r.Groups[group.GroupId] = 0
			case group.Err != sarama.ErrNoError:
				return group.Err
			default:
				if r.Groups[group.GroupId], err = operationsOf(group.AuthorizedOperations); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
