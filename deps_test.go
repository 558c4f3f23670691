package pawl_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestUsersLinkOnlyTheDriverThatTheyChoose(t *testing.T) {
	t.Parallel()
	heavy := []string{"modernc.org/sqlite", "jackc/pgx", "go-sql-driver/mysql", "redis", "danielgtaylor/huma", "prometheus", "xuri/excelize"}
	for pkg, allowed := range map[string]string{
		".": "", "./db": "", "./state": "", "./event": "", "./lock": "", "./stock": "", "./db/sqlite": "modernc.org/sqlite", "./db/postgres": "jackc/pgx", "./db/mysql": "go-sql-driver/mysql",
	} {
		deps, err := exec.CommandContext(t.Context(), "go", "list", "-deps", pkg).Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range heavy {
			if linked := strings.Contains(string(deps), name); linked != (name == allowed) {
				t.Errorf("%s links %s: %v", pkg, name, linked)
			}
		}
	}
}
