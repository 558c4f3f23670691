package main

import (
	"bytes"
	"context"
	"fmt"
	"os"

	"github.com/microcosm-cc/bluemonday"
	"golang.org/x/net/html"

	"github.com/pawl/pawl/internal/article/content"
)

// samplePage is kept outside the repository. The path is from bench/.
const samplePage = "../../shared/samples/wechat/01-article-code-blocks.html"

func init() {
	if _, err := os.Stat(samplePage); err != nil {
		return
	}
	policy := bluemonday.UGCPolicy()
	// The database takes no part, so one is enough.
	register(suite{name: "article", scenarios: []scenario{{"convert", []contender{
		{"pawl", []string{sqlite}, timeConversion(func(page []byte) ([]byte, error) {
			read, err := content.ReadPage(page)
			if err != nil {
				return nil, err
			}
			return []byte(read.Body.HTML), nil
		})},
		{"parse+bluemonday", []string{sqlite}, timeConversion(func(page []byte) ([]byte, error) {
			_, err := html.Parse(bytes.NewReader(page))
			return policy.SanitizeBytes(page), err
		})},
	}}}})
}

// timeConversion times one caller, and checks that every code block of the sample comes through.
func timeConversion(convert func(page []byte) ([]byte, error)) func(context.Context, trial) (outcome, error) {
	return func(ctx context.Context, t trial) (outcome, error) {
		page, err := os.ReadFile(samplePage)
		if err != nil {
			return outcome{}, err
		}
		var result []byte
		counted, _, took, err := sustain(ctx, 1, t.span, func(context.Context, int) (err error) {
			result, err = convert(page)
			return err
		})
		if err != nil {
			return outcome{}, fmt.Errorf("convert: %w", err)
		}
		each := figure{unit: "ms a page", value: took.Seconds() * 1000 / float64(counted), lowerIsBetter: true}
		return outcome{counted, []figure{each}}, expect("code blocks", bytes.Count(result, []byte("</pre>")), 63)
	}
}
