package e2e

import (
	"database/sql"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"
	"github.com/go-zookeeper/zk"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/api"
	"tidemark/internal/human"
	. "tidemark/internal/testenv"
	"tidemark/offsets"
)

// keeper is a place where a consumer of two partitions keeps its offsets.
type keeper struct {
	settings string
	save     func(partition int32, next int64)
	load     func(partition int32) int64
	kill     func()
}

// sqlKeeper keeps each offset with something added: -1 makes it the last that was read.
func sqlKeeper(t *testing.T, driver, dsn, url, group, topic string, added int64) keeper {
	t.Helper()
	db, err := sql.Open(driver, dsn)
	Check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	run := func(format string, args ...any) {
		_, err := db.ExecContext(t.Context(), fmt.Sprintf(format, args...))
		Check(t, err)
	}
	run("CREATE TABLE places (app varchar(99), topic varchar(99), part int, place bigint)")
	run("INSERT INTO places VALUES ('%s', '%s', 0, %d), ('%[1]s', '%[2]s', 1, %[3]d), ('idle', '%[2]s', 0, NULL)", group, topic, added)
	return keeper{
		settings: fmt.Sprintf(
			"database: %q, query: 'SELECT app, topic, part, place FROM places', offset: %s", url,
			map[int64]string{0: "next", -1: "last-read"}[added],
		),
		save: func(p int32, next int64) {
			run("UPDATE places SET place = %d WHERE part = %d AND app <> 'idle'", next+added, p)
		},
		load: func(p int32) (place int64) {
			Check(t, db.QueryRowContext(
				t.Context(), fmt.Sprintf("SELECT place FROM places WHERE app <> 'idle' AND part = %d", p),
			).Scan(&place))
			return place - added
		},
		kill: func() { run("DROP TABLE places") },
	}
}

func zooKeeperKeeper(t *testing.T, group, topic string) keeper {
	t.Helper()
	addr, kill := ZooKeeper(t)
	conn, _, err := zk.Connect([]string{addr}, 20*time.Second, zk.WithLogInfo(false))
	Check(t, err)
	t.Cleanup(conn.Close)
	dir := ""
	for _, name := range []string{"kafka", "consumers", group, "offsets", topic} {
		dir += "/" + name
		_, err = conn.Create(dir, nil, 0, zk.WorldACL(zk.PermAll))
		Check(t, err)
	}
	for _, node := range []string{dir + "/0", dir + "/1", "/kafka/consumers/idle"} {
		_, err = conn.Create(node, []byte("0"), 0, zk.WorldACL(zk.PermAll))
		Check(t, err)
	}
	return keeper{
		settings: fmt.Sprintf("zookeeper: '%s/kafka'", addr), kill: func() { conn.Close(); kill() },
		save: func(p int32, next int64) {
			_, err := conn.Set(fmt.Sprint(dir, "/", p), fmt.Append(nil, next), -1)
			Check(t, err)
		},
		load: func(p int32) int64 {
			data, _, err := conn.Get(fmt.Sprint(dir, "/", p))
			Check(t, err)
			next, err := strconv.ParseInt(string(data), 10, 64)
			Check(t, err)
			return next
		},
	}
}

// consume seeks to the kept offset, and reads some records, keeping its place after each.
func (k keeper) consume(t *testing.T, c *Cluster, topic string, partition int32, count int) {
	t.Helper()
	client := c.NewClient(kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: {partition: kgo.NewOffset().At(k.load(partition))}}))
	defer client.Close()
	for count > 0 {
		for record := range client.PollRecords(t.Context(), count).RecordsAll() {
			k.save(partition, record.Offset+1)
			count--
		}
	}
}

func TestOffsetsThatLiveElsewhere(t *testing.T) {
	t.Parallel()
	for name, keep := range map[string]func(t *testing.T, group, topic string) keeper{
		"postgres": func(t *testing.T, group, topic string) keeper {
			url := Database(t)
			return sqlKeeper(t, "pgx", url, url, group, topic, 0)
		},
		"mariadb": func(t *testing.T, group, topic string) keeper {
			addr, kill := MariaDB(t)
			k := sqlKeeper(t, "mysql", "root@tcp("+addr+")/test", "mysql://root@"+addr+"/test", group, topic, -1)
			k.kill = kill
			return k
		},
		"zookeeper": zooKeeperKeeper,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := Connect(t, SharedApache(t).Brokers)
			topic := c.Topic(2, 50)
			group := c.Group(topic, 1, 2) // a Kafka group of the same name
			k, full := keep(t, group, topic), offsets.GroupID{Name: group, Source: "app"}.String()
			k.consume(t, c, topic, 0, 10)
			k.consume(t, c, topic, 0, 7)
			k.consume(t, c, topic, 1, 30)
			p, m := serveWith(t, "--config", fileOf(t, "t.yaml", fmt.Sprintf(
				"clusters: [{name: default, brokers: %q, sources: [{name: app, %s}]}]", c.Brokers[0], k.settings,
			)))
			describe := func(name string) api.Group { return decode[api.Group](t, m.run("groups", "describe", name, "--json")) }
			Equal(t, "the two lags", fmt.Sprint(*describe(full).Lag, describe(full).Source, *describe(group).Lag), "53app97")

			Contains(
				t, m.run("reset", "--group", full, "--all-topics", "--shift-by", "-2", "--export"),
				"next_to_read,last_read\napp,"+group+","+topic+",0,15,14\n",
			)
			m.fails("reset --group "+full+" --all-topics --to-earliest --execute", "does not write to")
			Equal(t, "the offsets after that", fmt.Sprint(k.load(0), c.Commits(group, topic), c.Commits(full, topic)), "170:1 1:2")
			m.run("snapshots", "take", "--group", full)

			m.run("reset", "--group", group, "--from-group", full, "--execute")
			Equal(t, "where a Java consumer goes on", JavaConsume(t, group, topic, "classic", "sync", 53), Value(0, 17)+"; "+Value(1, 30))
			Equal(t, "where it ends", c.Commits(group, topic), "0:50 1:50")

			Eventually(t, "its history", func() bool {
				_, err := m.try("groups", "describe", full, "--at", human.Time(time.Now().Add(time.Second)))
				return err == nil
			})
			if name == "zookeeper" {
				lookAtSource(t, p, full)
			}
			k.kill()
			for range 2 { // the second time, it has never answered this process
				Eventually(t, "the stale group", func() bool {
					list := decode[api.Groups](t, m.call("GET /groups?q="+full, "", http.StatusOK))
					return len(list.Items) == 1 && strings.Contains(list.Items[0].Problem, "source app") && *list.Items[0].Lag == 53
				})
				Equal(t, "the Kafka group is current", describe(group).Complete, true)
				p = p.restart(t, syscall.SIGTERM)
				m.site = p.site
			}
			Equal(t, "events", strings.TrimSpace(m.run("audit", "--events", "--group", full, "--json")), "[]")
		})
	}
}

func lookAtSource(t *testing.T, p *program, name string) {
	t.Helper()
	p.setUp(p.setupPath())
	b := signedIn(t, p.site)
	b.Open(p.base + groupURL(name))
	b.Shoot("source")
	b.Press("Copy into a Kafka group")
	b.Press("Preview")
	Contains(t, b.Text(), "Copy the offsets of "+name)
	b.Open(p.base + groupURL(name))
	b.Press("Move offsets")
	b.Type("shift", "-1")
	b.Press("Preview")
	Contains(t, b.Text(), "does not write to a source", "Download")
	b.Shoot("source-plan")
}

func TestSourceQueryCannotWriteOrRunOn(t *testing.T) {
	t.Parallel()
	postgres := Database(t)
	addr, _ := MariaDB(t)
	mariadb := "mysql://root@" + addr + "/test"
	keepers := []keeper{
		sqlKeeper(t, "pgx", postgres, postgres, "g", "t", 0), sqlKeeper(t, "mysql", "root@tcp("+addr+")/test", mariadb, "g", "t", 0),
	}
	cases := [][3]string{
		{postgres, "DELETE FROM places RETURNING *", "read-only"}, {postgres, "COMMIT; DELETE FROM places", "multiple commands"},
		{postgres, "SELECT pg_sleep(60)", "source s2"}, {postgres, "SELECT 1, 2", "must return group, topic, partition and offset"},
		{postgres, "SELECT 'g', 't', 0, generate_series(1, 2)", "two different commits"},
		{mariadb, "DELETE FROM places", "READ ONLY"}, {mariadb, "DROP TABLE places", "READ ONLY"},
		{mariadb, "SELECT 'g', 't', 0, sleep(60) FROM places", "source s7"},
		{"mysql://root:hunter2@" + addr + "/test", "SELECT 1", "Access denied"},
		{mariadb + "?ssl-mode=REQUIRED", "SELECT 1", "server does not support TLS"},
	}
	yaml := fmt.Sprintf("clusters:\n- name: default\n  brokers: %q\n  sources:\n", Fake(t).Brokers[0])
	for i, c := range cases {
		yaml += fmt.Sprintf("  - {name: s%d, database: %q, query: %q, offset: next, timeout: 1s}\n", i, c[0], c[1])
	}
	_, m := serveWith(t, "--config", fileOf(t, "t.yaml", yaml))
	var problems []string
	Eventually(t, "every source to fail", func() bool {
		problems = decode[api.Groups](t, m.call("GET /groups", "", http.StatusOK)).Problems
		return len(problems) == len(cases) && !strings.Contains(fmt.Sprint(problems), "yet to answer")
	})
	for i, c := range cases {
		Contains(t, problems[i], c[2])
		lacks(t, problems[i], "hunter2")
	}
	Equal(t, "what the tables hold", keepers[0].load(1)+keepers[1].load(1), 0)
}
