package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/article/content"
	"github.com/pawl/pawl/internal/article/wechat"
)

type articleCommand struct {
	Convert convertCommand `cmd:"" help:"Print a WeChat article as clean HTML, Markdown or JSON. Needs no server, and fetches no images."`
}

type convertCommand struct {
	Source string `arg:"" name:"file|url" help:"A saved page, - for standard input, or a link to an article."`
	Format string `default:"html" enum:"html,markdown,json" help:"html, markdown or json."`
}

func (c convertCommand) Run(g *globals) error {
	page, err := c.read(g)
	switch {
	case err != nil:
		return err
	case c.Format == "json":
		_, err = fmt.Println(encode(convertedFrom(page), "  "))
	case page.State != content.Live:
		err = fmt.Errorf("the page has no article: its state is %s (%s)", page.State.Basic(), cmp.Or(page.Notice, "try again later"))
	case c.Format == "markdown":
		err = printMarkdown(page)
	default:
		_, err = fmt.Println(page.Body.HTML)
	}
	return err
}

func (c convertCommand) read(g *globals) (*content.Page, error) {
	file := os.Stdin
	if c.Source != "-" {
		var err error
		if file, err = os.Open(c.Source); err != nil {
			if strings.Contains(c.Source, "://") || strings.HasPrefix(c.Source, content.Host+"/") {
				return fetchPage(g, c.Source)
			}
			return nil, err
		}
		defer file.Close()
	}
	data, err := io.ReadAll(io.LimitReader(file, content.MaxPageSize+1))
	if err != nil {
		return nil, err
	}
	return content.ReadPage(data)
}

func fetchPage(g *globals, address string) (*content.Page, error) {
	link, err := content.ParseLink(address)
	if err != nil {
		return nil, err
	}
	if link.Kind == content.LinkAlbum {
		return nil, errors.New("that link is an album: give the link of one article")
	}
	cfg, err := g.load()
	if err != nil {
		return nil, err
	}
	client, err := wechat.New(wechat.Options{Via: cfg.WeChat.Via})
	if err != nil {
		return nil, err
	}
	defer client.Close()
	data, err := client.Page(untilSignal(), link.URL)
	if failure, ok := errors.AsType[*wechat.Error](err); ok && failure.Kind == wechat.KindVerification {
		return &content.Page{State: content.Verification}, nil
	} else if err != nil {
		return nil, err
	}
	return content.ReadPage(data)
}

// converted is the JSON form of a page.
type converted struct {
	State       content.State `json:"state"`
	Notice      string        `json:"notice,omitempty"`
	Biz         string        `json:"biz"`
	Mid         int64         `json:"mid"`
	Idx         int           `json:"idx"`
	Kind        content.Kind  `json:"kind,omitempty"`
	Title       string        `json:"title"`
	Author      string        `json:"author"`
	Account     string        `json:"account,omitempty"`
	PublishedAt *time.Time    `json:"published_at"`
	Summary     string        `json:"summary,omitempty"`
	Cover       string        `json:"cover,omitempty"`
	URL         string        `json:"url,omitempty"`
	SourceURL   string        `json:"source_url,omitempty"`
	Paid        bool          `json:"paid,omitempty"`
	HTML        string        `json:"html"`
	Images      []string      `json:"images"`
	Audio       []string      `json:"audio,omitempty"`
}

func convertedFrom(page *content.Page) converted {
	c := converted{
		State: page.State.Basic(), Notice: page.Notice, Biz: page.ID.Biz, Mid: page.ID.Mid, Idx: page.ID.Idx, Kind: page.Kind,
		Title: page.Title, Author: page.Author, Account: page.Account, Summary: page.Summary, Cover: page.Cover,
		URL: page.URL, SourceURL: page.SourceURL, Paid: page.Paid, HTML: page.Body.HTML, Images: []string{},
	}
	if !page.PublishedAt.IsZero() {
		c.PublishedAt = &page.PublishedAt
	}
	for _, medium := range page.Body.Media {
		switch medium.Kind {
		case content.Image:
			c.Images = append(c.Images, medium.URL)
		case content.Audio:
			c.Audio = append(c.Audio, medium.URL)
		}
	}
	return c
}

func printMarkdown(page *content.Page) error {
	text, err := content.Markdown(page.Body.HTML, content.Target{})
	if err != nil {
		return err
	}
	front := "---\n"
	field := func(name, value string) {
		if quoted, _ := json.Marshal(value); value != "" { // a JSON string is a YAML string too
			front += name + ": " + string(quoted) + "\n"
		}
	}
	field("title", page.Title)
	field("author", page.Author)
	if !page.PublishedAt.IsZero() {
		field("date", page.PublishedAt.Format(time.RFC3339))
	}
	_, err = fmt.Print(front, "---\n\n", text)
	return err
}
