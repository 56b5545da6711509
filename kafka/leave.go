package kafka

import (
	"context"
	"errors"

	"github.com/IBM/sarama"

	"tidemark/offsets"
)

// batchedLeaveVersion is the first LeaveGroup that takes a list of members. It came with Kafka 2.4.
const batchedLeaveVersion = 3

// leave removes members from a group in one request, and returns those that it did remove. One that has gone already is no error.
func (c *Client) leave(ctx context.Context, group string, members []offsets.Member) (removed []offsets.Member, err error) {
	if len(members) == 0 {
		return nil, nil
	}
	request := &sarama.LeaveGroupRequest{Version: 5, GroupId: group}
	for _, m := range members {
		identity := sarama.MemberIdentity{MemberId: m.ID, Reason: new("Tidemark moves the group's offsets")}
		if m.InstanceID != "" { // which outlasts a restart of the member, as its member id does not
			identity.MemberId, identity.GroupInstanceId = "", &m.InstanceID
		}
		request.Members = append(request.Members, identity)
	}
	response, err := callCoordinator(ctx, c, group, func(b *conn) (*sarama.LeaveGroupResponse, error) { return b.LeaveGroup(request) })
	if err == nil {
		err = codeError(response.Err)
	}
	if err != nil {
		c.routes.setCoordinator(group, "")
		return nil, explainedError{err}
	}
	for i, answer := range response.Members[:min(len(response.Members), len(members))] {
		switch refusal := codeError(answer.Err); {
		case refusal == nil:
			removed = append(removed, members[i])
		case !errors.Is(refusal, sarama.ErrUnknownMemberId):
			err = explainedError{refusal}
		}
	}
	return removed, err
}
