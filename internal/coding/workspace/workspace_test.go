package workspace

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// sandbox is a user's machine: a home folder with no git configuration, and real repositories under it.
type sandbox struct {
	*testing.T
	root string
	env  map[string]string
}

func newSandbox(t *testing.T) *sandbox {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	root := realPath(t.TempDir())
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(root, ".gitconfig"))
	return &sandbox{t, root, map[string]string{"HOME": root}}
}

func (s *sandbox) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *sandbox) home() string { return filepath.Join(s.root, "loci") }

func (s *sandbox) dir(name string) string {
	dir := filepath.Join(s.root, name)
	s.must(os.MkdirAll(dir, 0o755))
	return dir
}

func (s *sandbox) write(name, content string) string {
	path := filepath.Join(s.dir(filepath.Dir(name)), filepath.Base(name))
	s.must(os.WriteFile(path, []byte(content), 0o644))
	return path
}

// git runs commands that semicolons separate.
func (s *sandbox) git(dir, commands string) {
	s.Helper()
	for command := range strings.SplitSeq(commands, ";") {
		args := append([]string{"-C", s.dir(dir), "-c", "user.name=Dana", "-c", "user.email=dana@example.com"}, strings.Fields(command)...)
		if out, err := exec.Command("git", args...).CombinedOutput(); err != nil {
			s.Fatalf("git %s: %v: %s", command, err, out)
		}
	}
}

func (s *sandbox) resolve(dir string) Workspace {
	s.Helper()
	w, err := Resolve(s.dir(dir), s.home(), func(name string) string { return s.env[name] })
	s.must(err)
	return w
}

func (s *sandbox) expect(dir, project string, from Source) Workspace {
	s.Helper()
	w := s.resolve(dir)
	if w.Project != project || w.ProjectFrom != from {
		s.Errorf("%s is %q from %q, want %q from %q", dir, w.Project, w.ProjectFrom, project, from)
	}
	return w
}

func TestSlugsAreMem0sWithoutCredentials(t *testing.T) {
	for remote, want := range map[string]string{
		"https://github.com/acme/shop.git": "acme-shop", "https://github.com/acme/shop/": "acme-shop", "git@gh-work:acme/shop.git": "acme-shop",
		"deploy@git.example.com:acme/shop.git": "acme-shop", "ssh://git@git.example.com:2222/acme/shop.git": "acme-shop", "https://github.com/Acme/Shop": "Acme-Shop",
		"https://gitlab.com/acme/web/shop.git": "web-shop", "https://dev.azure.com/acme/retail/_git/shop": "_git-shop", "git@git.example.com:shop.git": "git.example.com-shop",
		"ssh://git@git.example.com:2222/shop.git": "2222-shop", "file:///srv/git/shop.git": "git-shop", "/srv/git/shop.git": "git-shop", "../shop": "..-shop",
		"https://bob:s3cret@git.example.com/shop.git":     "git.example.com-shop",
		"https://bob:s3c/r#e?t@git.example.com/shop.git":  "git.example.com-shop",
		"https://git.example.com/acme/shop.git?t=s3c@ret": "acme-shop",
	} {
		if got := slug(remote); got != want || strings.Contains(remoteKey(remote, "/"), "s3c") {
			t.Errorf("%s: slug %q, key %q, want %q", remote, got, remoteKey(remote, "/"), want)
		}
	}
}

func TestRemoteKeyIsOneForEachRepository(t *testing.T) {
	for _, remote := range []string{"git@github.com:Acme/shop.git", "https://bob:pw@github.com/acme/shop/", "ssh://git@ssh.github.com:443/acme/shop.git/"} {
		if got := remoteKey(remote, "/"); got != "remote:github.com/acme/shop" {
			t.Errorf("%s has the key %q", remote, got)
		}
	}
	if remoteKey("https://x.example/a-b/c", "/") == remoteKey("https://x.example/a/b-c", "/") || remoteKey("../shop", "/a/b") == remoteKey("../shop", "/c/d") {
		t.Error("unrelated remotes share a key")
	}
}

func TestOrdinaryRepositoriesNeedNoGitProcess(t *testing.T) {
	s := newSandbox(t)
	s.git("shop", "init -b feat/cart; commit --allow-empty -m one; remote add origin gh:acme/shop.git; config --global url.git@github.com:.insteadOf gh:; worktree add ../fix --detach")
	s.git("app", "init -b main; commit --allow-empty -m two; worktree add ../app-next -b next")
	s.git(".", "clone -q app copy/app")
	s.git("copy/app", "remote remove origin")
	byGit := s.expect("copy/app", "app", FromRepository)
	t.Setenv("PATH", "")

	w := s.expect("shop/api/v1", "acme-shop", FromRemote)
	if w.Branch != "feat/cart" || w.Root != s.dir("shop") || w.Repository != "remote:github.com/acme/shop" || w.Chosen {
		t.Errorf("got %+v", w)
	}
	if w := s.expect("fix", "acme-shop", FromRemote); w.Branch != "" || w.MainRoot != s.dir("shop") {
		t.Errorf("got %+v", w)
	}
	if w := s.expect("app-next/sub", "app", FromRepository); w.Branch != "next" || w.Repository != byGit.Repository || !strings.HasPrefix(w.Repository, commitKey) {
		t.Errorf("got %+v, and its clone %+v", w, byGit)
	}
	s.expect("notes/我的 项目", "我的 项目", FromFolder)
	if _, err := os.Stat(s.home()); err == nil {
		t.Error("Resolve wrote to the home folder")
	}
}

func TestRemoteInAnIncludedFile(t *testing.T) {
	s := newSandbox(t)
	s.git("shop", "init; config include.path more")
	s.write("shop/.git/more", "[remote \"origin\"]\n\turl = https://example.com/acme/shop\n")
	s.expect("shop", "acme-shop", FromRemote)
}

func TestChoicesInOrder(t *testing.T) {
	s := newSandbox(t)
	s.git("shop", "init; commit --allow-empty -m one; remote add origin git@github.com:acme/shop.git; worktree add ../fix")
	s.write(".mem0/project_map.json", "{broken")
	s.expect("shop", "acme-shop", FromRemote)
	s.write(".mem0/project_map.json", `{"remote:a31afa24553a8fd7": "storefront"}`)
	s.expect("shop/api", "storefront", FromMem0Map)
	s.write(".mem0/project_map.json", `{"remote:a31afa24553a8fd7": "@acme/shop"}`)
	s.expect("shop", "@acme/shop", FromMem0Map)
	s.write(".mem0/project_map.json", `{"remote:a31afa24553a8fd7": "s3cret@git.example.com-shop"}`)
	s.expect("shop", "acme-shop", FromRemote)
	s.write(".mem0/project_map.json", `{"remote:a31afa24553a8fd7": "storefront", "`+strings.ReplaceAll(s.dir("shop"), `\`, `\\`)+`": "by-folder"}`)
	s.expect("shop/api", "by-folder", FromMem0Map)

	s.must(SetOverride(s.home(), s.dir("shop"), "ours"))
	s.must(SetOverride(s.home(), s.dir("shop/web"), "web"))
	s.expect("shop/api", "ours", FromOverride)
	s.expect("fix", "ours", FromOverride)
	s.expect("shop/web/src", "web", FromOverride)
	if had, err := ClearOverride(s.home(), s.dir("shop/web")); !had || err != nil {
		t.Error(had, err)
	}
	if list, err := Overrides(s.home()); err != nil || len(list) != 1 || list[0] != (Override{s.dir("shop"), "ours"}) {
		t.Error(list, err)
	}
	if SetOverride(s.home(), s.dir("shop"), "*") == nil {
		t.Error("a wildcard was taken as a project")
	}

	for _, name := range []string{"MEM0_PROJECT_ID", "LOCI_PROJECT_ID"} {
		s.env[name] = " " + name + " "
		if id, err := s.expect("shop", name, Source(name)).Claim(t.Context(), nil); id != name || err != nil {
			t.Error(id, err)
		}
	}
	for _, name := range []string{"default", "USERNAME", "USER", "MEM0_USER_ID", "LOCI_USER_ID"} {
		s.env[name] = name
		if w := s.resolve("shop"); w.User != name || w.UserFrom != Source(name) {
			t.Errorf("got %+v, want the user from %s", w, name)
		}
	}
}

// keyEcho answers a claim with its key.
type keyEcho struct{}

func (keyEcho) ClaimProject(_ context.Context, _, repository string) (string, error) {
	return repository, nil
}

func TestANewProjectKeepsItsKey(t *testing.T) {
	s := newSandbox(t)
	key := func(dir string) string {
		key, err := s.resolve(dir).Claim(t.Context(), keyEcho{})
		s.must(err)
		return key
	}
	first := key("app")
	for _, step := range []string{"init", "commit --allow-empty -m one", "commit --allow-empty --amend -m better"} {
		if s.git("app", step); key("app") != first {
			t.Fatalf("the key changed with git %s", step)
		}
	}
	s.must(os.Rename(s.dir("app"), filepath.Join(s.dir("moved"), "app")))
	if key("moved/app") != first {
		t.Error("the key changed with a move")
	}
	second := key("app")
	s.git("app", "init; commit --allow-empty -m other")
	if second == first || key("app") != second || key("elsewhere/app") == first {
		t.Error("an unrelated project of the same name got the key, or lost its own")
	}
}

func BenchmarkResolve(b *testing.B) {
	for b.Loop() {
		if _, err := Resolve(".", b.Name(), os.Getenv); err != nil {
			b.Fatal(err)
		}
	}
}
