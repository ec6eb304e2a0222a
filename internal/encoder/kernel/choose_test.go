package kernel

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

func TestChoosePassesOverRoutinesThatDisagree(t *testing.T) {
	sets := emulated(t)
	first, baseline := sets[0], sets[1]
	if choose(nil) != &plain || choose(sets) != first {
		t.Fatal("want plain Go if there are no routines, and the first if they agree")
	}
	for name, spoil := range map[string]func(*routines){
		"dotRows": func(r *routines) { r.dotRows = func(_, _ *int8, _, _, _ int, _ *int32) {} },
		"matmul": func(r *routines) {
			r.matmul = func(*uint8, *float32, int, int, *int8, int, *float32, *float32, int, *constants) {}
		},
		"quantize": func(r *routines) { r.quantize = func(*float32, int, *uint8, *float32, *constants) {} },
		"addNorm":  func(r *routines) { r.addNorm = func(_, _ *float32, _ int, _, _, _ *float32, _ *constants) {} },
		"gelu":     func(r *routines) { r.gelu = func(*float32, int, *constants) {} },
		"product":  func(r *routines) { r.product = func(*float32, int, int, *float32, int, int, *float32, int, int) {} },
		"softmax":  func(r *routines) { r.softmax = func(*float32, int, *constants) {} },
	} {
		faulty := *first
		if spoil(&faulty); choose([]*routines{&faulty, baseline}) != baseline {
			t.Errorf("a faulty %s was chosen", name)
		}
	}
}

func TestTheFastestRoutinesAreInUse(t *testing.T) {
	want := "go"
	if sets := supported(); len(sets) > 0 {
		want = sets[0].name
	}
	if Name() != want {
		t.Fatalf("using %s, want %s", Name(), want)
	}
}

func TestNEONUnderQEMU(t *testing.T) {
	if runtime.GOARCH == "arm64" {
		t.Skip("the other tests run NEON here")
	}
	qemu, err := exec.LookPath("qemu-aarch64")
	if err != nil {
		t.Skip("NEON is not tested: qemu-aarch64, from the qemu-user package, is not installed")
	}
	cmd := exec.CommandContext(t.Context(), "go", "test", "-exec", qemu+" -cpu max", "-v", "-run", "/^neon$", ".")
	cmd.Env = append(os.Environ(), "GOOS=linux", "GOARCH=arm64", "CGO_ENABLED=0", "GOFLAGS=")
	out, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS: TestMultiplyIsExactAtTheExtremes/neon") {
		t.Fatalf("%v\n%s", err, out)
	}
}

func BenchmarkStartUpCheck(b *testing.B) {
	for b.Loop() {
		choose([]*routines{active(), active()})
	}
}
