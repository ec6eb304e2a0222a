package faults

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sys/unix"

	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/store/storetest"
)

// A database is a store, and the ways to hurt it. Each fault is over when its function returns.
type database interface {
	location() string
	// fill has writes to files fail as on a full disk, through a limit on their size.
	fill(c *cluster)
	faults() map[string]func(*cluster)
}

type sqlite string

func newSQLite(t *testing.T) database { return sqlite(storetest.SQLite(t)) }

func (s sqlite) location() string                { return string(s) }
func (sqlite) faults() map[string]func(*cluster) { return nil }

func (sqlite) fill(c *cluster) {
	limit := func(bytes uint64) {
		for n := range nodes {
			c.check(unix.Prlimit(c.node(n).Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
		}
	}
	// A limit inside the log's first pages tears a commit in the middle.
	limit(32<<10 + c.random.Uint64N(64<<10))
	c.awaitRefusals()
	limit(unix.RLIM_INFINITY)
}

// postgres is a server of the test's own, which the nodes reach through a proxy.
type postgres struct {
	t                  *testing.T
	bin, data, address string
	account            *syscall.Credential // PostgreSQL refuses to run as root
	proxy              *proxy
}

func newPostgres(t *testing.T) database {
	installed := locitest.Must(filepath.Glob("/usr/lib/postgresql/*/bin/initdb"))
	if onPath, err := exec.LookPath("initdb"); err == nil {
		installed = append(installed, onPath)
	}
	if len(installed) == 0 && os.Getenv("LOCI_TEST_ALL") != "" {
		t.Fatal("PostgreSQL's server is not installed")
	} else if len(installed) == 0 {
		t.Skip("PostgreSQL was left out: install its server to include it")
	}
	// Not the test's own folder, which another account cannot enter.
	p := &postgres{t: t, bin: filepath.Dir(installed[len(installed)-1]), data: locitest.Must(os.MkdirTemp("", "loci-faults"))}
	t.Cleanup(func() { p.check(os.RemoveAll(p.data)) })
	if os.Getuid() == 0 {
		account := locitest.Must(user.Lookup("postgres"))
		uid, gid := locitest.Must(strconv.Atoi(account.Uid)), locitest.Must(strconv.Atoi(account.Gid))
		p.account = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		p.check(os.Chown(p.data, uid, gid))
	}
	p.run("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--locale=C")

	free := listen(t)
	p.address = free.Addr().String()
	p.check(free.Close())
	// The default is made unsafe, to show that loci's commits do not rely on it.
	settings := fmt.Sprintf("listen_addresses = '127.0.0.1'\nport = %d\nunix_socket_directories = ''\nsynchronous_commit = off\n", free.Addr().(*net.TCPAddr).Port)
	p.check(os.WriteFile(filepath.Join(p.data, "postgresql.conf"), []byte(settings), 0o600))
	p.control("start")
	t.Cleanup(func() { p.control("stop") })
	p.ask("CREATE ROLE loci LOGIN")
	p.ask("CREATE DATABASE loci OWNER loci")
	p.proxy = newProxy(t, p.address)
	return p
}

func (p *postgres) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *postgres) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...) //nolint:noctx // it must also run in the test's cleanup
	cmd.Dir, cmd.Env, cmd.SysProcAttr = p.data, append(os.Environ(), "PGDATA="+p.data), &syscall.SysProcAttr{Credential: p.account}
	return cmd
}

func (p *postgres) run(program string, args ...string) {
	if out, err := p.command(filepath.Join(p.bin, program), args...).CombinedOutput(); err != nil {
		p.t.Fatalf("%s: %v: %s", program, err, out)
	}
}

// control stops the server as a crash would: what is only in its memory is gone.
func (p *postgres) control(action string) {
	p.run("pg_ctl", action, "--mode=immediate", "--wait", "--timeout=180", "--log=log")
}

func (p *postgres) ask(sql string) []string {
	conn := locitest.Must(pgx.Connect(p.t.Context(), "postgres://postgres@"+p.address+"/postgres"))
	defer conn.Close(p.t.Context())
	return locitest.Must(pgx.CollectRows(locitest.Must(conn.Query(p.t.Context(), sql)), pgx.RowTo[string]))
}

func (p *postgres) location() string {
	return "postgres://loci@" + p.proxy.Addr().String() + "/loci?sslmode=disable"
}

func (p *postgres) faults() map[string]func(*cluster) {
	return map[string]func(*cluster){
		"database crash": func(*cluster) { p.control("restart") },
		"cut connections": func(c *cluster) {
			p.proxy.cut()
			c.awaitRefusals()
		},
		"unheard commit": func(c *cluster) {
			p.proxy.commitsToCut.Store(5)
			c.await("commits to be cut", func() bool { return p.proxy.commitsToCut.Load() <= 0 || len(c.found()) > 0 })
		},
	}
}

// fill ends with a restart, as a server that cannot write its log gives up.
func (p *postgres) fill(c *cluster) {
	for _, pid := range p.ask("SELECT pid::text FROM pg_stat_activity WHERE usename = 'loci'") {
		// The first process to meet the limit takes the others with it.
		if out, err := p.command("prlimit", "--fsize=0", "--pid", pid).CombinedOutput(); err != nil && !strings.Contains(string(out), "No such process") {
			p.t.Fatalf("prlimit: %v: %s", err, out)
		}
	}
	c.awaitRefusals()
	p.control("restart")
}
