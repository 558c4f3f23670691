package apikey

import (
	"testing"
	"time"

	"github.com/pawl/pawl/internal/testdb"
)

func TestOnlyRecalledKeysOutlastTheDatabase(t *testing.T) {
	t.Parallel()
	ctx, proxy := t.Context(), testdb.NewProxy(t, testdb.URL(t, testdb.Postgres))
	here, there := open(t, proxy.URL), open(t, proxy.URL)
	secrets := map[string]string{"unknown": NewSecret()}
	create := func(name string) {
		_, secret, err := there.Create(ctx, name, []Scope{"read"})
		if secrets[name] = secret; err != nil {
			t.Fatal(err)
		}
	}
	create("revoked.there")
	create("revoked.here")
	if err := here.Memorize(ctx); err != nil {
		t.Fatal(err)
	}
	create("unused")
	if err := there.Revoke(ctx, "revoked.there"); err != nil {
		t.Fatal(err)
	}
	for changed := time.Now(); !here.cache.latest.Load().begunAt.After(changed); {
		time.Sleep(10 * time.Millisecond)
	}
	proxy.SetDown(true)
	if err := here.Revoke(ctx, "revoked.here"); err == nil {
		t.Fatal("the database is up")
	}
	for name, secret := range secrets {
		if _, err := here.Recall(ctx, secret); (err == nil) != (name == "unused") {
			t.Errorf("the key %s: got %v", name, err)
		}
		if _, err := here.Verify(ctx, secret); err == nil {
			t.Errorf("the key %s was verified", name)
		}
	}
}
