package site_test

import (
	"fmt"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl/internal/article/site"
)

func TestConfigNamesItsFault(t *testing.T) {
	for text, want := range map[string]string{
		`{"builtin": {}}`: "<nil>",
		`{}`:              "s must name one of",
		`{"builtin": {}, "markdown": {"dir": "x"}}`:                  "s must name one of",
		`{"builtin": {"language": "fr"}}`:                            "s.builtin.language must be zh or en",
		`{"markdown": {}}`:                                           "s.markdown.dir is required",
		`{"wordpress": {"url": "example.com"}}`:                      "s.wordpress.url must be an http",
		`{"wordpress": {"url": "https://u:hunter2@example.com"}}`:    "s.wordpress.url must hold no user",
		`{"wordpress": {"url": "https://example.com", "user": "u"}}`: "s.wordpress.password is required",
		`{"webhook": {"url": "https://example.com/hunter2"}}`:        "s.webhook.secret",
		`{"table": {}}`: "s.table.publish is required",
		`{"table": {"publish": "SELECT :title # it's MySQL"}}`:            "<nil>",
		`{"table": {"publish": ["SELECT 1", "SELECT :titel"]}}`:           "has the unknown parameter :titel",
		`{"table": {"publish": "SELECT 1", "withdraw": "SELECT :html"}}`:  "s.table.withdraw has the unknown parameter :html",
		`{"table": {"publish": "SELECT 1", "rebuild": "hunter2"}}`:        "s.table.rebuild",
		`{"table": {"publish": "SELECT 1", "database": "ora://hunter2"}}`: "s.table.database must be",
	} {
		var config site.Config
		if err := json.Unmarshal([]byte(text), &config); err != nil {
			t.Fatal(err)
		}
		wantText(t, fmt.Sprint(config.Check("s")), want, "!hunter2")
	}
}
