package stockfile

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/pawl/pawl/stock"
)

// readAs takes a file's name, with any options as a query.
func readAs(t *testing.T, name, content string) (File, error) {
	t.Helper()
	name, query, _ := strings.Cut(name, "?")
	values, err := url.ParseQuery(query)
	if err != nil {
		t.Fatal(err)
	}
	options, err := ParseOptions(values.Get)
	if err != nil {
		return File{}, err
	}
	options.Name, options.ContentType = name, values.Get("type")
	return Read([]byte(content), options)
}

func expectItems(t *testing.T, name, content string, want ...string) {
	t.Helper()
	if file, err := readAs(t, name, content); err != nil || !slices.Equal(file.Secrets, want) {
		t.Errorf("%s %.80q\n got %q, %v\nwant %q", name, content, file.Secrets, err, want)
	}
}

// expectRefusal also checks that the message quotes nothing marked ZQ or 7731, as these tests' secrets are.
func expectRefusal(t *testing.T, name, content string, parts ...string) {
	t.Helper()
	file, err := readAs(t, name, content)
	if err == nil || len(file.Secrets) > 0 {
		t.Errorf("%s %.80q gave %.5q", name, content, file.Secrets)
		return
	}
	if text := err.Error(); strings.Contains(text, "ZQ") || strings.Contains(text, "7731") ||
		slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) }) {
		t.Errorf("%s %.80q\n got %v\nwant %q", name, content, err, parts)
	}
}

func encoded(e encoding.Encoding, text string) string {
	text, _ = e.NewEncoder().String(text)
	return text
}

func TestEveryWayToSaveTheSameCards(t *testing.T) {
	t.Parallel()
	const clean, chinese = "6222020200112233445,004512\n0022020200112233446,991203\n", "卡号,密码\n"
	tabbed := strings.ReplaceAll(chinese+clean, ",", "\t")
	for _, f := range [][2]string{
		{"a.csv", clean}, {"a.txt", clean}, {"unnamed", clean}, {"unnamed", chinese + clean}, {"a.txt", chinese + clean},
		{"a.csv", "\uFEFFCard Number,PIN (6 digits)\r\n" + strings.ReplaceAll(clean, "\n", "\r\n")},
		{"a.csv", strings.ReplaceAll(clean, "\n", "\r")},
		{"a.csv", strings.ReplaceAll(clean, ",", ";")},
		{"a.csv", "sep=|\n" + strings.ReplaceAll(clean, ",", "|")},
		{"a.tsv", tabbed},
		{"a.txt", encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), tabbed)},
		{"a.csv?charset=gbk", encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), tabbed)},
		{"a.csv?charset=gbk", encoded(simplifiedchinese.GBK, chinese+clean)},
		{"?type=text/csv%3Bcharset=GB2312", encoded(simplifiedchinese.GBK, chinese+clean)},
		{"a.csv", "Cards for March,\n,\n\n" + chinese + ",,\n" + clean + chinese},
		{"a.csv", "No.;PIN;Card;Price\n1;004512;6222020200112233445;1,50\n2;991203;0022020200112233446;1,50\n;;;3,00\n"},
		{"a.csv", `="6222020200112233445",="004512"` + "\n" + `"=""0022020200112233446""", "991203"`},
		{"a.csv", "6222020200112233445\t,004512\u00a0\n\u200b0022020200112233446\t, 991203"},
		{"a.csv?skip=1", "Foo,Bar\n" + clean}, {"a.csv?header=true&columns=A,B", "Foo,Bar\n" + clean},
		{"a.csv?columns=bar,foo", "Foo,Bar,Baz\n004512,6222020200112233445,x\n991203,0022020200112233446,y"},
		{"a.json", `{"items": ["6222020200112233445,004512", "0022020200112233446,991203"]}`},
		{"a.txt", "\uFEFF" + `["6222020200112233445,004512", " 0022020200112233446,991203"]`},
	} {
		expectItems(t, f[0], f[1], strings.Fields(clean)...)
	}
}

func TestItemsAreKeptAsWritten(t *testing.T) {
	t.Parallel()
	for _, lines := range [][]string{
		{"ann@example.com,pa55,word", `bob@example.com;"x"`, "cy@example.com----a b"},
		{"007", "0012345678901234567890", "CARD-X"},
		{"alpha", "beta", "gamma"}, {"secret-a", "secret-b"}, {"code-9", "code-10", "code-11"},
		{"ABCDEFGH", "A1CDEFGH", "A2CDEFGH"}, {"#a1", "#b2"}, {"1E5", "2E7"},
		{"1000000000000000000", "1000000000000000001"}, {`{"user":"a1"}`, `{"user":"b2"}`},
	} {
		expectItems(t, "a.txt", strings.Join(lines, "\n"), lines...)
	}
	expectItems(t, "a.json", `[12345, 12345678901234567890123, "1.23E+17", "code", "two\nlines"]`, "12345", "12345678901234567890123", "1.23E+17", "code", "two\nlines")
	expectItems(t, "a.csv", "code\n\"a,1\"\n\"b\n2\"\nc;3\n", "a,1", "b\n2", "c;3")
	expectItems(t, "a.txt?format=text", "a1\tb\nc2\td", "a1\tb", "c2\td")
	expectItems(t, "a.txt?header=false", "password\nZQ-1\n", "password", "ZQ-1")
	expectItems(t, "a.csv?as_is=true", "code\nopen sesame\nA100\nB200\n", "open sesame", "A100", "B200")
	expectItems(t, "a.csv", "A100,4821\nB200,2000\n", "A100,4821", "B200,2000")
	expectItems(t, "a.txt?as_is=true", "1.5E+10\n2024-01-02\n", "1.5E+10", "2024-01-02")
}

func TestOneColumnNeedsNoOptions(t *testing.T) {
	t.Parallel()
	for _, header := range []string{"", "code", "Serial Number", "序列号", "value", "Steam Keys", "promo_code", "会员兑换码："} {
		for _, name := range []string{"a.txt", "a.csv", "?type=" + formType} {
			expectItems(t, name, header+"\nAB12-CD34\n0071-9921\n", "AB12-CD34", "0071-9921")
		}
	}
	expectItems(t, "a.txt", "red door key\nblue cat lamp\n", "red door key", "blue cat lamp")
	expectRefusal(t, "a.csv", "id\n1\n2\n3\n", "columns=A")
	expectRefusal(t, "a.csv", "price\n7731\n7732\n", "no column of codes")
}

func TestLinesAreThoseOfTheFile(t *testing.T) {
	t.Parallel()
	file, err := readAs(t, "a.csv", "sep=,\nMarch list\n\nnote,code\n\"two\nlines\",A1\n\n,B2\n")
	if got := fmt.Sprint(file.Lines, file.Ignored, file.Columns); err != nil || got != "[5 8] [2 4] [B]" {
		t.Error(got, err)
	}
}

func TestWhatIsAmbiguousOrDamagedIsRefused(t *testing.T) {
	t.Parallel()
	const codes = "ZQ12-3456\nZQ34-5678\nZQ56-7890\n"
	for _, f := range [][]string{
		{"a.txt", "", "no items"}, {"a.csv", "code\n", "no items"},
		{"a.txt", "Steam ZQ, March\n" + codes, "line 1 ", "skip=1", "header=false"},
		{"a.txt", "我的ZQ\n\nWidgets\n" + codes, "line 3 ", "skip=3"},
		{"a.txt", "Sheet1\n773101\n773102\n", "line 1 "}, {"a.txt", "FOO\nZQABCDEF\nZQGHIJKL\n", "line 1 "},
		{"a.txt", codes + "code\n" + codes, "line 4 ", "header"},
		{"a.txt", codes + "3 in all\n", "line 4 ", "as_is"}, {"a.txt", codes + "-----\n" + codes, "line 4 "},
		{"a.txt", "id,code,price\n1,ZQ,5\n", "line 1 ", "format=csv"},
		{"a.csv", "code,status\nZQ1,used\n", "column B", "columns=A,B"}, {"a.csv", "ZQ,password\nbob,hunter2\n", "column A", "header=false"},
		{"a.csv", "1,ZQ1\n2,ZQ2\n", "columns="}, {"a.csv", "ZQ1,50\nZQ2,50\n", "columns="}, {"a.csv", "ZQ1,a1,b1\n", "columns="},
		{"a.csv", "card,pin\nZQ1,7731\nZQ2,\n", "line 3, column B is empty"}, {"a.csv", "card,pin\nZQ1\n", "column B, which is empty"},
		{"a.csv", "ZQ1;a,1\nZQ2;b,2\n", "delimiter="}, {"a.csv", "ZQ1\n\"ZQ2\nZQ3\n", "line 2 ", "quote"},
		{"a.csv?columns=ZQ", codes, "columns must"}, {"a.csv?format=pdf", codes, "format must"}, {"a.csv?charset=ZQ", codes, "charset must"},
		{"unnamed", "card,pin\nZQ1,7731\nZQ2,\n", "line 3, column B is empty"}, {"unnamed", "code;status\nZQ1;used\n", "columns=A,B"},
		{"a.csv", "ZQ1,30\nZQ2,1000\nZQ3,9.5\n", "columns="}, {"a.csv", "ZQ1,¥30\nZQ2,50元\n", "columns="},
		{"a.csv", "code\nZQ for March\n" + codes, "line 2 ", "as_is=true"},
		{"unnamed", "ZQ1;a1\nZQ2;b2\n", "format=text", "format=csv"},
		{"?type=application/x-www-form-urlencoded", "ZQ1ZQ2ZQ3", "--data-binary"}, {"?type=multipart/form-data", codes, "--data-binary"},
		{"a.csv", codes + encoded(simplifiedchinese.GBK, "ZQ卡密"), "line 4 ", "charset=gbk"},
		{"a.txt", encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), codes), "line 1 ", "utf-16le"},
		{"a.txt", "ZQ1\nZQ\x1b2\n", "line 2 ", "control"},
		{"a.csv", "code\n7.731E+17\n", "line 2 ", "lost digits"}, {"a.csv", "card;pin\n7,731E+17;12\n", "line 2, column A"},
		{"a.csv", "773112345678901000\n773112345678902000\n", "line 1 ", "only zeros"},
		{"a.csv", "773101\n7731\n773103\n", "line 2 ", "leading zeros"},
		{"a.csv", "code\nZQ1\n2024/1/2\n", "line 3 ", "date"}, {"a.csv", "code\n3-Feb\n", "date"}, {"a.csv", "code\n1月2日\n", "date"},
		{"a.csv", "7731.0\n", "amount"}, {"a.csv", "'007731\n", "quote"}, {"a.csv", "code\n#N/A\n", "missing"},
		{"a.json", "{\"items\": [\n\"ZQ1\",\nZQ]}", "malformed JSON at line 3"}, {"a.json", `["ZQ1"`, "malformed"}, {"a.json", `["ZQ\ud800"]`, "malformed"},
		{"a.json", `{"ZQ": []}`, "must be"}, {"a.json", `{"items": ["a"], "ZQ": 1}`, "no more"}, {"a.json", `["a"] ["ZQ"]`, "after the end"},
		{"a.json", `["a", {"ZQ": 1}]`, "items[1]"}, {"a.json", `["a", null]`, "items[1]"}, {"a.json", `[" "]`, "items[0] is blank"},
		{"a.json", `[7.731e17]`, "as a string"}, {"a.json", `[773112345678901200]`, "rounded"},
		{"a.xls", "\xD0\xCF\x11\xE0ZQ", "save it as .xlsx"}, {"a.xlsx", codes, "not an .xlsx"},
	} {
		expectRefusal(t, f[0], f[1], f[2:]...)
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	expectRefusal(t, "a.txt", strings.Repeat("x", MaxBytes+1), "16 MiB")
	expectRefusal(t, "a.txt", strings.Repeat("x", stock.MaxSecret+1), "line 1 ", "8192 bytes")
	expectRefusal(t, "a.txt", strings.Repeat("1\n", 2*stock.MaxImport), "100000 items")
	expectRefusal(t, "a.json", "["+strings.Repeat("1,", 2*stock.MaxImport), "100000 items")
	expectRefusal(t, "a.csv", strings.Repeat("1,", maxColumns+1), "100 columns")
	expectRefusal(t, "a.csv", strings.Repeat(",", maxCells+1), "2000000 cells")
}
