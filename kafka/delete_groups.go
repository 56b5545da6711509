package kafka

import (
	"context"
	"slices"

	"github.com/IBM/sarama"

	"tidemark/offsets/reset"
)

// DeleteGroups is Write for a plan that deletes whole groups. Each row gets the answer for its group.
// Kafka itself refuses a group that has members.
func (c *Client) DeleteGroups(ctx context.Context, moves []reset.Move) {
	w := c.newWriter(nil)
	for rows := range reset.ByGroup(moves) {
		if !slices.ContainsFunc(rows, func(m reset.Move) bool { return m.InFlight() }) {
			continue
		}
		all := make([]*reset.Move, len(rows))
		for i := range rows {
			all[i] = &rows[i]
		}
		w.start(func() { w.sendInTurn(ctx, &write{rows: all, send: deleteGroup}) })
	}
	w.jobs.Wait()
}

func deleteGroup(b *conn, rows []*reset.Move) (codes, error) {
	group := rows[0].Group
	response, err := b.DeleteGroups(&sarama.DeleteGroupsRequest{Version: 2, Groups: []string{group}})
	if err != nil {
		return codes{}, err
	}
	code, found := response.GroupErrorCodes[group]
	return codes{whole: code, wholeOnly: found}, nil
}
