package auth_test

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/loci/loci/internal/engine"
	"github.com/loci/loci/internal/engine/auth"
	"github.com/loci/loci/internal/locitest"
	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/internal/store/storetest"
	"github.com/loci/loci/memory"
)

func TestAKeysLife(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, location string) {
		keys, ctx := auth.Keys{Store: locitest.Open(t, engine.Options{DB: location}).Store}, t.Context()
		secret, made, err := keys.Create(ctx, auth.Key{Tenant: "acme", User: "ana", ReadOnly: true, Name: "笔记本"})
		if err != nil {
			t.Fatal(err)
		}
		if got := locitest.Must(keys.Check(ctx, secret)); got != made {
			t.Errorf("made %+v, got %+v", made, got)
		}
		if _, err := keys.Revoke(ctx, "default", made.ID); !errors.Is(err, memory.ErrNotFound) {
			t.Errorf("revoking in another tenant: %v", err)
		}
		first, again := locitest.Must(keys.Revoke(ctx, "acme", made.ID)), locitest.Must(keys.Revoke(ctx, store.AllTenants, secret))
		if _, err := keys.Check(ctx, secret); !errors.Is(err, memory.ErrUnauthorized) || first != again {
			t.Errorf("after revoking: %v, %+v, %+v", err, first, again)
		}
		for _, bad := range []auth.Key{{User: memory.Any}, {Tenant: "*"}, {User: " "}, {Name: "a\nb"}} {
			if _, _, err := keys.Create(ctx, bad); !errors.Is(err, memory.ErrInvalid) {
				t.Errorf("%+v: %v", bad, err)
			}
		}
	})
}

func TestTheFirstKeyIsMadeOnce(t *testing.T) {
	keys, ctx := auth.Keys{Store: locitest.Open(t, engine.Options{}).Store}, t.Context()
	for _, other := range []auth.Key{{Tenant: "acme"}, {User: "ana"}, {ReadOnly: true}} {
		if _, _, err := keys.Create(ctx, other); err != nil {
			t.Fatal(err)
		}
	}
	secret := locitest.Must(keys.CreateFirst(ctx))
	if key := locitest.Must(keys.Check(ctx, secret)); key.Tenant != memory.DefaultTenant || auth.Permit(key, auth.Admin) != nil {
		t.Errorf("the first key is %+v", key)
	}
	locitest.Must(keys.Revoke(ctx, store.AllTenants, secret))
	if again := locitest.Must(keys.CreateFirst(ctx)); again != "" {
		t.Error("a revoked first key was replaced")
	}
}

func TestAStoredKeyIsNotPromotedByTheEnvironment(t *testing.T) {
	keys, ctx := auth.Keys{Store: locitest.Open(t, engine.Options{}).Store}, t.Context()
	secret, _, err := keys.Create(ctx, auth.Key{User: "ana"})
	if fixed := locitest.Must(keys.Adopt(ctx, "env", locitest.Must(secret, err))); fixed != nil {
		t.Errorf("a user's key became %+v", fixed)
	}
	locitest.Must(keys.Revoke(ctx, store.AllTenants, secret))
	if _, err := keys.Adopt(ctx, "env", secret); !errors.Is(err, memory.ErrUnauthorized) {
		t.Errorf("a revoked key: %v", err)
	}
}

// reaches reports whether a call gets through to the service, which here is nil.
func reaches(key auth.Key, method reflect.Method) (reached bool) {
	defer func() { reached = recover() != nil }()
	args := make([]reflect.Value, method.Type.NumIn())
	for i := range args {
		args[i] = reflect.Zero(method.Type.In(i))
	}
	call := reflect.ValueOf(auth.Confine(nil, key)).MethodByName(method.Name)
	if method.Type.IsVariadic() {
		args = args[:len(args)-1]
	}
	call.Call(args)
	return false
}

func TestAReadOnlyKeyReachesOnlyReads(t *testing.T) {
	reads := []string{"Search", "Context", "List", "Get", "Trace", "Step", "History", "Event", "Events", "Entities", "Export", "PlanTidy", "Stats", "Jobs", "Settings"}
	for method := range reflect.TypeFor[memory.Service]().Methods() {
		for key, want := range map[auth.Key]bool{
			{}: true, {ReadOnly: true}: slices.Contains(reads, method.Name), {User: "ana"}: method.Name != "UpdateSettings",
		} {
			if reaches(key, method) != want {
				t.Errorf("%s with %+v: want reached = %t", method.Name, key, want)
			}
		}
	}
}
