package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/loci/loci/internal/encoder"
	"github.com/loci/loci/internal/llm/llmtest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"loci": func() { os.Exit(Main()) }})
}

// TestScripts runs each file of testdata/script in a new home folder, as the
// user "dana", in UTC. Scripts share the real cache of models. Besides
// testscript's own commands they have those of scriptCommands.
func TestScripts(t *testing.T) {
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	// Fetched here, so that no script sees a download on standard error.
	model, err := encoder.Open(t.Context(), encoder.DefaultModel, encoder.Options{Endpoint: os.Getenv("HF_ENDPOINT")})
	if err != nil {
		t.Fatal(err)
	}
	if err := model.Close(); err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "script"),
		RequireExplicitExec: true,
		Cmds:                scriptCommands,
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, ".home")
			for _, name := range []string{"HF_ENDPOINT", "SSL_CERT_FILE", "SSL_CERT_DIR", "HTTPS_PROXY", "NO_PROXY"} {
				env.Setenv(name, os.Getenv(name))
			}
			for name, value := range map[string]string{
				"HOME": home, "USERPROFILE": home, "USER": "dana", "TZ": "UTC", "LOCI_HOME": filepath.Join(home, "loci"),
				"XDG_CACHE_HOME": cache, "LocalAppData": cache,
				"GORACE": "atexit_sleep_ms=0", // a second for each command otherwise
			} {
				env.Setenv(name, value)
			}
			env.Values[testingKey{}] = t
			if err := os.MkdirAll(filepath.Join(home, "Library"), 0o700); err != nil || runtime.GOOS != "darwin" {
				return err
			}
			return os.Symlink(cache, filepath.Join(home, "Library", "Caches"))
		},
	})
}

type testingKey struct{}

var scriptCommands = map[string]func(ts *testscript.TestScript, negated bool, args []string){
	// json PATH VALUE checks a value in the last command's output, by its gjson path.
	"json": func(ts *testscript.TestScript, negated bool, args []string) {
		if got := jsonOutput(ts, args).String(); (got == args[1]) == negated {
			ts.Fatalf("%s is %q", args[0], got)
		}
	},
	// setjson PATH VARIABLE keeps such a value in a variable.
	"setjson": func(ts *testscript.TestScript, _ bool, args []string) {
		value := jsonOutput(ts, args)
		if !value.Exists() {
			ts.Fatalf("the output has no %s", args[0])
		}
		ts.Setenv(args[1], value.String())
	},
	// replace FILE OLD NEW edits a file, with \n for a line end.
	"replace": func(ts *testscript.TestScript, _ bool, args []string) {
		content, ends := ts.ReadFile(args[0]), strings.NewReplacer(`\n`, "\n", `\r`, "\r")
		if !strings.Contains(content, ends.Replace(args[1])) {
			ts.Fatalf("%s does not hold %q", args[0], args[1])
		}
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(content, ends.Replace(args[1]), ends.Replace(args[2]))), 0o600))
	},
	// llm [REPLY] configures a scripted LLM, which says REPLY or else makes a fact of each message.
	"llm": func(ts *testscript.TestScript, _ bool, args []string) {
		script := llmtest.Echo
		if len(args) > 0 {
			script = llmtest.Say(args[0])
		}
		config := llmtest.New(ts.Value(testingKey{}).(*testing.T), script).Config()
		ts.Setenv("LOCI_LLM", config.Model)
		ts.Setenv("LOCI_LLM_URL", config.URL)
	},
}

func jsonOutput(ts *testscript.TestScript, args []string) gjson.Result {
	output := ts.ReadFile("stdout")
	if len(args) != 2 || !json.Valid([]byte(output)) {
		ts.Fatalf("want two arguments, and JSON on standard output")
	}
	return gjson.Get(output, args[0])
}
