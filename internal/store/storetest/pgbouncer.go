package storetest

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// LeaveOut skips a test that needs something which is missing, or fails it if LOCI_TEST_ALL is set.
func LeaveOut(t testing.TB, what, remedy string) {
	t.Helper()
	if os.Getenv("LOCI_TEST_ALL") != "" {
		t.Fatalf("%s is missing: %s", what, remedy)
	}
	t.Skipf("%s was left out: %s", what, remedy)
}

// PgBouncer is [Postgres] behind a PgBouncer in transaction mode, with fewer
// server connections than a store opens, so that they are really shared.
func PgBouncer(t testing.TB) string {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		LeaveOut(t, "PgBouncer", "put pgbouncer on the PATH")
	}
	location, err := url.Parse(Postgres(t))
	check(t, err)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	address := free.Addr().(*net.TCPAddr)
	check(t, free.Close())

	password, _ := location.User.Password()
	settings := filepath.Join(t.TempDir(), "pgbouncer.ini")
	check(t, os.WriteFile(settings, fmt.Appendf(nil, "[databases]\n* = host=%s port=%s user=%s password='%s'\n[pgbouncer]\n"+
		"listen_addr = 127.0.0.1\nlisten_port = %d\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 3\n",
		location.Hostname(), location.Port(), location.User.Username(), cmp.Or(password, "unused"), address.Port), 0o644))
	bouncer := exec.CommandContext(t.Context(), program, "--quiet", settings)
	if os.Geteuid() == 0 {
		bouncer.Args = append(bouncer.Args, "--user", "nobody") // it refuses to run as root
	}
	bouncer.Stderr = t.Output()
	check(t, bouncer.Start())
	t.Cleanup(func() { _ = bouncer.Wait() }) // killed with the test's context

	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		conn, err := net.Dial("tcp", address.String())
		if err == nil || time.Now().After(deadline) {
			check(t, err)
			check(t, conn.Close())
			break
		}
	}
	location.Host = address.String()
	return location.String()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
