package sources

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"

	"tidemark/offsets"
	"tidemark/offsets/snapshot"
)

// ZooKeeper reads /consumers/GROUP/offsets/TOPIC/PARTITION under a chroot, as Kafka's old consumers keep it.
func ZooKeeper(servers []string, chroot string) Fetch {
	return func(ctx context.Context) ([]snapshot.Saved, error) {
		conn, _, err := zk.Connect(servers, 10*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
		if err != nil {
			return nil, err
		}
		defer conn.Close()
		defer context.AfterFunc(ctx, conn.Close)()
		root := path.Join("/", chroot, "consumers")
		groups, _, err := conn.Children(root)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", root, err)
		}
		var mu sync.Mutex
		var all []snapshot.Saved
		var readers errgroup.Group
		readers.SetLimit(32)
		for _, group := range groups {
			readers.Go(func() error {
				commits, err := readGroup(conn, group, root+"/"+group+"/offsets")
				mu.Lock()
				defer mu.Unlock()
				all = append(all, commits...)
				return err
			})
		}
		err = readers.Wait()
		return all, err
	}
}

func readGroup(conn *zk.Conn, group, dir string) (commits []snapshot.Saved, err error) {
	topics, _, err := conn.Children(dir)
	if err != nil {
		return nil, unlessGone(dir, err)
	}
	for _, topic := range topics {
		partitions, _, err := conn.Children(dir + "/" + topic)
		if err := unlessGone(dir+"/"+topic, err); err != nil {
			return nil, err
		}
		for _, partition := range partitions {
			node := dir + "/" + topic + "/" + partition
			data, _, err := conn.Get(node)
			if err := unlessGone(node, err); err != nil {
				return nil, err
			}
			if len(data) == 0 {
				continue
			}
			id, idErr := strconv.ParseInt(partition, 10, 32)
			offset, err := strconv.ParseInt(strings.TrimSpace(string(data)), 10, 64)
			if idErr != nil || err != nil {
				return nil, fmt.Errorf("%s is not a partition's number that holds an offset", node)
			}
			row := offsets.GroupPartition{Group: group, Topic: topic, ID: int32(id)}
			commits = append(commits, snapshot.Saved{GroupPartition: row, Commit: offsets.At(offset)})
		}
	}
	return commits, nil
}

// unlessGone passes over a node that was never made, or has been deleted since it was listed.
func unlessGone(node string, err error) error {
	if err == nil || errors.Is(err, zk.ErrNoNode) {
		return nil
	}
	return fmt.Errorf("%s: %w", node, err)
}
