//go:build unix

package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"tidemark/internal/pace"
)

const role = "tidemark"

// Server is a running PostgreSQL.
type Server struct {
	URL string // valid while this process lives

	config Config
	bin    string
	owner  owner
	lock   *os.File // the data folder, locked against a second Tidemark
	socket *os.File // the database's folder
	disk   disk
	stop   context.CancelFunc
	jobs   sync.WaitGroup
}

// Start starts the database in config.DataDir, creating it if there is none, and waits until it is ready.
// It is started again if it crashes. On a full disk, it waits for room.
func Start(ctx context.Context, config Config) (*Server, error) {
	s := &Server{config: config}
	if err := s.prepare(ctx); err != nil {
		s.closeFiles()
		return nil, err
	}
	var life context.Context
	life, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	exits := make(chan error, 1)
	s.jobs.Go(func() { s.supervise(life, exits) })
	s.jobs.Go(func() { s.watchDisk(life) })
	for {
		conn, err := pgconn.Connect(ctx, s.URL)
		if err == nil {
			return s, conn.Close(ctx)
		}
		select {
		case err = <-exits:
			err = fmt.Errorf("PostgreSQL did not start: %w: %s", err, s.logTail(1000))
		case <-ctx.Done():
		case <-time.After(20 * time.Millisecond):
			continue
		}
		s.Stop()
		return nil, err
	}
}

func (s *Server) prepare(ctx context.Context) (err error) {
	if s.config.DataDir, err = filepath.Abs(s.config.DataDir); err != nil {
		return err
	}
	if err = os.MkdirAll(s.config.DataDir, 0o700); err != nil {
		return err
	}
	if s.lock, err = os.Open(s.config.DataDir); err != nil {
		return err
	}
	if !tryLock(s.lock) {
		return fmt.Errorf(
			"another Tidemark is using %s; give this one its own --data-dir, or share a database with --database-url", s.config.DataDir,
		)
	}
	database := s.config.database()
	major, err := storedMajor(database)
	if err != nil {
		return err
	}
	if s.owner, err = findOwner(database); err != nil {
		return err
	}
	if s.bin, err = findBinaries(ctx, s.config, s.owner, major); err != nil {
		return err
	}
	if major == 0 {
		if err = initialise(ctx, s.bin, database, s.owner); err != nil {
			return err
		}
	}
	if s.socket, err = os.Open(database); err != nil {
		return err
	}
	// Cleared before the first probe, which an earlier server could otherwise answer.
	folder, err := claim(ctx, database)
	if err != nil {
		return err
	}
	_ = folder.Close()
	s.URL, s.disk.dir = urlOf(s.socket), s.config.DataDir
	return s.socket.Chmod(0o700)
}

func urlOf(folder *os.File) string {
	host := pathFor(folder, strconv.Itoa(os.Getpid()), folder.Fd())
	return "postgres:///postgres?" + url.Values{"host": {host}, "port": {"5432"}, "user": {role}}.Encode()
}

// Join reaches the database in config.DataDir, which must exist: through the Tidemark that runs it, or else by starting it.
func Join(ctx context.Context, config Config) (url string, leave func(), err error) {
	folder, err := os.Open(config.database())
	if err != nil {
		return "", nil, fmt.Errorf("%w; give the server's --data-dir or --database-url", err)
	}
	if conn, err := pgconn.Connect(ctx, urlOf(folder)); err == nil {
		return urlOf(folder), func() { _ = folder.Close() }, conn.Close(ctx)
	}
	_ = folder.Close()
	server, err := Start(ctx, config)
	if err != nil {
		return "", nil, err
	}
	return server.URL, server.Stop, nil
}

// CheckRoom says that the disk is too full for what can wait, or returns nil.
func (s *Server) CheckRoom() error { return s.disk.checkRoom() }

func (s *Server) watchDisk(ctx context.Context) {
	for ; ctx.Err() == nil; pace.Sleep(ctx, time.Second) {
		s.rotateLog()
		s.disk.tend(ctx, reserveSize/2)
	}
}

func (s *Server) supervise(ctx context.Context, exits chan<- error) {
	// Linux signals a child when the thread that started it ends. Left locked, this one would end, and take other children along.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for {
		s.disk.awaitRoom(ctx)
		err := s.run(ctx)
		if ctx.Err() != nil {
			return
		}
		if s.disk.full() {
			slog.ErrorContext(ctx, "PostgreSQL stopped, and its disk is full", "folder", s.config.DataDir)
			continue
		}
		select {
		case exits <- errors.Join(errors.New("it stopped"), err):
		default:
		}
		if !pace.Sleep(ctx, time.Second) {
			return
		}
		slog.ErrorContext(ctx, "PostgreSQL stopped, and is started again", "error", err, "log", s.logFile())
	}
}

// run runs the server until it ends, or until ctx does and it has shut down.
func (s *Server) run(ctx context.Context) error {
	folder, err := claim(ctx, s.config.database())
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	if err := s.owner.take(folder.Name()); err != nil {
		return err
	}
	log, err := os.OpenFile(s.logFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	walMiB := s.disk.walSize() >> 20
	cmd := s.owner.command(ctx, filepath.Join(s.bin, "postgres"), folder,
		"-c", fmt.Sprint("max_wal_size=", walMiB), "-c", fmt.Sprint("min_wal_size=", min(walMiB, 80)),
		"-c", "restart_after_crash=off", // since it may need room first
		"-c", "listen_addresses=", "-c", "port=5432", "-c", "log_checkpoints=off", "-c", "jit=off",
		"-c", `unix_socket_directories="`+pathFor(folder, "self", childFD)+`"`, "-c", "unix_socket_permissions=0700")
	tieToParent(cmd.SysProcAttr)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGINT) } // PostgreSQL's fast shutdown
	return cmd.Run()
}

// Stop shuts the database down, and waits for that.
func (s *Server) Stop() {
	s.stop()
	s.jobs.Wait()
	s.closeFiles()
}

func (s *Server) closeFiles() {
	_ = s.socket.Close()
	_ = s.lock.Close()
}
