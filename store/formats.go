package store

import (
	"cmp"
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/usererr"
	"tidemark/offsets/audit"
	"tidemark/offsets/format"
)

// Formats lists the formats that are chosen for some topics of a cluster or, given nil, for all. It leaves out the files' content.
func (s *Store) Formats(ctx context.Context, cluster string, topics []string) ([]format.Choice, error) {
	rows, _ := s.pool.Query(ctx, `SELECT topic, key_format, value_format, descriptor_name, descriptor_sha256, set_by, set_at
		FROM topic_formats WHERE cluster = $1 AND ($2::text[] IS NULL OR topic = ANY($2)) ORDER BY topic`, cluster, topics)
	choices, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (c format.Choice, err error) {
		var key, value string
		var keyErr, valueErr error
		err = row.Scan(&c.Topic, &key, &value, &c.Descriptor.Name, &c.Descriptor.SHA256, &c.SetBy, &c.SetAt)
		c.Key, keyErr = format.Parse(key)
		c.Value, valueErr = format.Parse(value)
		return c, cmp.Or(err, keyErr, valueErr)
	})
	return choices, wrap("reading formats", err)
}

// DescriptorContent returns the content of the descriptor file that Formats has listed for a topic.
func (s *Store) DescriptorContent(ctx context.Context, cluster string, c format.Choice) (content []byte, err error) {
	err = s.pool.QueryRow(ctx, `SELECT descriptor FROM topic_formats WHERE cluster = $1 AND topic = $2 AND descriptor_sha256 = $3`,
		cluster, c.Topic, c.Descriptor.SHA256).Scan(&content)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, usererr.Conflict.Errorf("The formats of %s have just been changed. Try again.", c.Topic)
	}
	return content, wrap("reading a descriptor file", err)
}

// SaveFormats replaces the formats of a topic, with its descriptor file.
func (s *Store) SaveFormats(ctx context.Context, c *format.Choice, entry *audit.Entry) error {
	return s.audited(ctx, entry, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `
			INSERT INTO topic_formats (cluster, topic, key_format, value_format, descriptor, descriptor_name, descriptor_sha256, set_by)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
			ON CONFLICT (cluster, topic) DO UPDATE SET key_format = $3, value_format = $4,
				descriptor = $5, descriptor_name = $6, descriptor_sha256 = $7, set_by = $8, set_at = now()
			RETURNING set_by, set_at`,
			entry.Cluster, c.Topic, c.Key.String(), c.Value.String(),
			c.Descriptor.Content, c.Descriptor.Name, c.Descriptor.SHA256, entry.Actor,
		).Scan(&c.SetBy, &c.SetAt)
	})
}

// DeleteFormats forgets the formats of a topic, and its descriptor file.
func (s *Store) DeleteFormats(ctx context.Context, topic string, entry *audit.Entry) error {
	return s.audited(ctx, entry, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `DELETE FROM topic_formats WHERE cluster = $1 AND topic = $2`, entry.Cluster, topic)
		return err
	})
}
