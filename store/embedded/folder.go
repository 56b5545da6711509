//go:build unix

package embedded

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"tidemark/internal/pace"
)

// owner is the account that runs PostgreSQL. It is nil unless Tidemark is root, whom PostgreSQL refuses.
type owner struct{ *syscall.Credential }

func findOwner(database string) (owner, error) {
	if os.Geteuid() != 0 {
		return owner{}, nil
	}
	if info, err := os.Stat(database); err == nil {
		if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Uid != 0 {
			return owner{&syscall.Credential{Uid: stat.Uid, Gid: stat.Gid}}, nil
		}
	}
	for _, name := range []string{"postgres", "nobody"} {
		if account, err := user.Lookup(name); err == nil {
			uid, uidErr := strconv.ParseUint(account.Uid, 10, 32)
			gid, gidErr := strconv.ParseUint(account.Gid, 10, 32)
			return owner{&syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, errors.Join(uidErr, gidErr)
		}
	}
	return owner{}, errors.New("PostgreSQL does not run as root, and this machine has no account named postgres or nobody")
}

func (o owner) runAs(cmd *exec.Cmd) {
	// In a process group of its own, so that Ctrl-C lets Tidemark finish its plans first.
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: o.Credential, Setpgid: true}
	cmd.Dir, cmd.Env = "/", []string{"PATH=/usr/bin:/bin", "LC_ALL=C"}
}

// take hands a folder and its contents over to the owner, as after root has restored a backup.
func (o owner) take(dir string) error {
	if o.Credential == nil {
		return nil
	}
	return filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		// A needless chown would change the file's status time, by which a copy of the database is told from the original.
		if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Uid == o.Uid && stat.Gid == o.Gid {
			return nil
		}
		return os.Lchown(path, int(o.Uid), int(o.Gid))
	})
}

// childFD is the descriptor under which PostgreSQL's processes inherit their folder.
const childFD = 3

// command prepares one of PostgreSQL's programs to work on the open folder.
func (o owner) command(ctx context.Context, program string, folder *os.File, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, append([]string{"-D", pathFor(folder, "self", childFD)}, args...)...)
	cmd.ExtraFiles = []*os.File{folder}
	o.runAs(cmd)
	return cmd
}

func tryLock(file *os.File) bool {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}

// storedMajor returns the major version of the database in dir, or 0 if dir is missing or empty.
func storedMajor(dir string) (int, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, os.ErrNotExist) || err == nil && len(entries) == 0 {
		return 0, nil
	}
	text, err := os.ReadFile(filepath.Join(dir, "PG_VERSION"))
	major, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	if major == 0 {
		return 0, errors.Join(
			fmt.Errorf("%s is not empty, but no PostgreSQL database can be read there; it has been left as it is", dir), err,
		)
	}
	return major, nil
}

// initialise creates a database beside dir and then moves it there, so that dir is never half made.
func initialise(ctx context.Context, bin, dir string, owner owner) error {
	scratch, err := os.MkdirTemp(filepath.Dir(dir), "initdb-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	folder, err := os.Open(scratch)
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	if err := owner.take(scratch); err != nil {
		return err
	}
	out, err := owner.command(ctx, filepath.Join(bin, "initdb"), folder, "--username", role, "--encoding", "UTF8", "--locale", "C",
		"--auth-local", "trust", "--auth-host", "reject", "--data-checksums").CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb: %w: %s", err, out)
	}
	return syscall.Rename(scratch, dir) // replaces an empty folder, and no other
}

// claim opens and locks the database's folder, once no server from an earlier Tidemark uses it.
// All of a server's processes inherit the lock, so it is free exactly when the last of them has ended.
func claim(ctx context.Context, dir string) (*os.File, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	pidFile := filepath.Join(dir, "postmaster.pid")
	text, _ := os.ReadFile(pidFile)
	lines := strings.Split(string(text), "\n")
	if !tryLock(folder) {
		if pid, _ := strconv.Atoi(lines[0]); pid > 1 {
			_ = syscall.Kill(pid, syscall.SIGINT)
		}
		for !tryLock(folder) {
			if !pace.Sleep(ctx, 20*time.Millisecond) {
				return nil, errors.Join(fmt.Errorf("an earlier PostgreSQL still runs in %s", dir), folder.Close())
			}
		}
	}
	// A killed server leaves files with its process id, which may be another program's by now.
	// One that was started by hand names another path, and PostgreSQL's own check applies.
	if len(lines) > 1 && lines[1] != folder.Name() && lines[1] == pathFor(folder, "self", childFD) {
		_ = os.Remove(pidFile)
		_ = os.Remove(filepath.Join(folder.Name(), ".s.PGSQL.5432.lock"))
	}
	return folder, nil
}
