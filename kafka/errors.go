package kafka

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/IBM/sarama"
)

var errTimedOut = errors.New("it did not answer in time")

// brokerError is a request that got no answer from a broker.
type brokerError struct {
	addr string
	err  error
}

func (e brokerError) Unwrap() error { return e.err }

func (e brokerError) Error() string {
	cause := e.err
	if _, connecting := errors.AsType[connectError](cause); timedOut(cause) && !connecting {
		cause = errTimedOut
	} else if errors.Is(cause, io.EOF) && !connecting {
		cause = errors.New("it closed the connection")
	}
	return fmt.Sprintf("broker %s: %v", e.addr, cause)
}

func timedOut(err error) bool {
	netErr, ok := errors.AsType[net.Error](err)
	return ok && netErr.Timeout()
}

// unanswered reports whether a request timed out, or was not sent because one to the same broker just has.
func unanswered(err error) bool { return timedOut(err) || errors.Is(err, errTimedOut) }

// codeError turns a response's error code into an error. Sarama's ErrNoError is not nil.
func codeError(code sarama.KError) error {
	if code == sarama.ErrNoError {
		return nil
	}
	return code
}

// retriable reports whether asking again, after looking up the route, may well succeed.
func retriable(err error) bool {
	code, isCode := errors.AsType[sarama.KError](err)
	if !isCode {
		_, undecodable := errors.AsType[sarama.PacketDecodingError](err)
		return err != nil && !undecodable && !unanswered(err) && !errors.Is(err, errNoLeader)
	}
	switch code { //nolint:exhaustive // The rest do not pass.
	case sarama.ErrNotCoordinatorForConsumer, sarama.ErrConsumerCoordinatorNotAvailable, sarama.ErrOffsetsLoadInProgress,
		sarama.ErrNotLeaderForPartition, sarama.ErrLeaderNotAvailable, sarama.ErrOffsetNotAvailable,
		sarama.ErrFencedLeaderEpoch, sarama.ErrUnknownLeaderEpoch, sarama.ErrReplicaNotAvailable:
		return true
	}
	return false
}

// Denied reports whether an error says that Tidemark has no permission on a topic.
func Denied(err error) bool { return errors.Is(err, sarama.ErrTopicAuthorizationFailed) }

// explainedError is an error from Kafka, in words for the user. Its cause, such as a sarama.KError, can still be matched.
type explainedError struct{ cause error }

func (e explainedError) Error() string { return explain(e.cause) }
func (e explainedError) Unwrap() error { return e.cause }

// explain words an error for the user.
func explain(err error) string {
	code, isCode := errors.AsType[sarama.KError](err)
	if _, connecting := errors.AsType[connectError](err); !isCode || connecting {
		return err.Error()
	}
	switch code { //nolint:exhaustive // Sarama's own words do for the rest.
	case sarama.ErrUnknownTopicOrPartition:
		return "no such topic or partition"
	case sarama.ErrTopicAuthorizationFailed:
		return "no permission on the topic (TOPIC_AUTHORIZATION_FAILED)"
	case sarama.ErrGroupAuthorizationFailed:
		return "no permission on the group (GROUP_AUTHORIZATION_FAILED)"
	case sarama.ErrUnknownMemberId:
		return "the group has members (UNKNOWN_MEMBER_ID)"
	case sarama.ErrNonEmptyGroup:
		return "the group has members (NON_EMPTY_GROUP)"
	case sarama.ErrConsumerCoordinatorNotAvailable:
		return "the group's coordinator is not available (COORDINATOR_NOT_AVAILABLE)"
	case sarama.ErrNotCoordinatorForConsumer:
		return "the group's coordinator has moved (NOT_COORDINATOR)"
	case sarama.ErrOffsetsLoadInProgress:
		return "the coordinator is still loading its groups (COORDINATOR_LOAD_IN_PROGRESS)"
	}
	return fmt.Sprintf("%s (Kafka error %d)", strings.TrimPrefix(code.Error(), "kafka server: "), int16(code))
}
