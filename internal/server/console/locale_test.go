package console

import (
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/nicksnyder/go-i18n/v2/i18n"

	"github.com/pawl/pawl"
)

func messagesIn(t *testing.T, code string) map[string]string {
	all := map[string]string{}
	for _, name := range must(fs.Glob(messageFiles, "messages/*."+code+".yaml")) {
		file := must(i18n.ParseMessageFileBytes(must(messageFiles.ReadFile(name)), name, map[string]i18n.UnmarshalFunc{"yaml": yaml.Unmarshal}))
		for _, message := range file.Messages {
			if all[message.ID] != "" || message.Other == "" {
				t.Errorf("%s: %s is repeated or empty", name, message.ID)
			}
			all[message.ID] = message.Other
		}
	}
	return all
}

func TestBothLanguagesHaveEveryMessage(t *testing.T) {
	english, chinese := messagesIn(t, "en"), messagesIn(t, "zh")
	values := func(text string) []string {
		return slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`\{\{[^}]*\}\}`).FindAllString(text, -1))))
	}
	wanted := slices.Concat(slices.Collect(maps.Keys(english)), slices.Collect(maps.Keys(chinese)))

	// Ids that are written out, in templates and in code.
	use := regexp.MustCompile(`(?:(?:\{\{|[ (])t |c\.t\(|c\.invalid\([^,]+, |"empty" )"([\w.]*\w)"`)
	for _, name := range append(must(filepath.Glob("templates/*")), must(filepath.Glob("*.go"))...) {
		for _, match := range use.FindAllStringSubmatch(string(must(os.ReadFile(name))), -1) {
			wanted = append(wanted, match[1])
		}
	}
	// Ids that are put together.
	for _, state := range pawl.States() {
		wanted = append(wanted, "state."+string(state), "jobs.moment."+string(state), "job.now."+string(state))
		for _, remedy := range []string{remediesFor[state].Retry, remediesFor[state].Cancel} {
			if id := "remedy." + remedy; remedy != "" {
				wanted = append(wanted, id, id+".selected", id+".all", id+".ask", id+".effect", "action.bulk."+remedy)
			}
		}
	}
	for day := range time.Weekday(7) {
		wanted = append(wanted, "weekday."+day.String())
	}
	for id := range english {
		if kind := strings.TrimSuffix(id, ".advice"); strings.HasPrefix(id, "warning.") || strings.HasPrefix(id, "error.") && id != "error.home" {
			wanted = append(wanted, kind, kind+".advice")
		}
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(wanted))) {
		if english[id] == "" || chinese[id] == "" || !slices.Equal(values(english[id]), values(chinese[id])) {
			t.Errorf("%s is %q and %q", id, english[id], chinese[id])
		}
	}
}

func TestLanguageFollowsTheBrowserAndTheSwitch(t *testing.T) {
	v := onSQLite(t).stranger()
	for accepted, want := range map[string]string{
		"": "en", "zh-CN,zh;q=0.9,en;q=0.8": "zh-Hans", "zh-TW": "zh-Hans", "en-US,zh;q=0.5": "en", "fr,zh;q=0.5": "zh-Hans", "fr": "en", ";;;": "en",
	} {
		v.get(signInPath, "Accept-Language", accepted).is(http.StatusOK, `<html lang="`+want+`"`)
	}
	v.get(signInPath + "?lang=en&next=x").leadsTo(signInPath + "?next=x")
	v.get(signInPath, "Accept-Language", "zh").is(http.StatusOK, `<html lang="en"`)
}

func TestLengthsOfTime(t *testing.T) {
	c := &call{localizer: i18n.NewLocalizer(bundle(), "en")}
	for d, want := range map[time.Duration]string{
		-time.Second: "0 ms", 999 * time.Millisecond: "999 ms", 1500 * time.Millisecond: "1.5 s", 59900 * time.Millisecond: "59 s",
		time.Minute: "1 min", 47 * time.Hour: "47 h", 36500 * 24 * time.Hour: "36,500 d",
	} {
		if got := c.span(d); got != want {
			t.Errorf("%v is %q, want %q", d, got, want)
		}
	}
}
