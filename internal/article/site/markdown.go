package site

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/article/content"
	"github.com/pawl/pawl/internal/article/site/media"
)

// markdownSite writes CHANNEL/SLUG/index.md with its media beside it for Hugo,
// and for Hexo SLUG.md with its media in SLUG/.
type markdownSite struct {
	place
	Markdown
}

func (m *markdownSite) hexo() bool { return m.Layout == "hexo" }

var (
	plainFolder = regexp.MustCompile(`^[\pL\pN][\pL\pN_-]*$`)
	deviceName  = regexp.MustCompile(`(?i)^(con|prn|aux|nul|(com|lpt)\pN)$`)
	notPlain    = regexp.MustCompile(`[^\pL\pN]+`)
	mediaName   = regexp.MustCompile(`^[0-9a-f]{32}(\.\w+)?$`)
)

// folderOf returns a name that every system takes, and that no other channel has.
func folderOf(channel string) string {
	if plainFolder.MatchString(channel) && !deviceName.MatchString(channel) {
		return channel
	}
	return strings.TrimLeft(fmt.Sprintf("%s-%.4x", strings.Trim(notPlain.ReplaceAllString(channel, "-"), "-"), sha256.Sum256([]byte(channel))), "-")
}

func fileName(file media.File) string { return file.Name }

func (m *markdownSite) page(post Post) (string, error) {
	body, err := post.convert(content.Markdown, post.target(fileName))
	var page strings.Builder
	// Each of Go's escapes means the same in YAML, and keeps a value on its line.
	field := func(name, form, value string) {
		if value != "" {
			fmt.Fprintf(&page, "%s: "+form+"\n", name, strconv.Quote(value))
		}
	}
	page.WriteString("---\n")
	field("title", "%s", post.Title)
	fmt.Fprintf(&page, "date: %s\n", post.PublishedAt.In(m.options.Location).Format(time.RFC3339))
	if m.hexo() {
		fmt.Fprintf(&page, "published: %t\ndisableNunjucks: true\n", !post.Draft)
		field("categories", "[%s]", folderOf(post.Channel))
	} else {
		fmt.Fprintf(&page, "draft: %t\n", post.Draft)
	}
	field("author", "%s", post.Author)
	field("description", "%s", post.Summary)
	field("images", "[%s]", post.address(post.Cover, fileName))
	field("channel", "%s", post.Channel)
	field("info_id", "%s", post.ID)
	field("source_url", "%s", post.SourceURL)
	return page.String() + "---\n\n" + strings.TrimSpace(body) + "\n", err
}

// folders returns those that the post has now: one, or none.
func (m *markdownSite) folders(post Post) (found []string, err error) {
	parents := []string{m.Dir}
	if !m.hexo() {
		entries, err := os.ReadDir(m.Dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			parents = append(parents, filepath.Join(m.Dir, entry.Name()))
		}
	}
	for _, parent := range parents {
		if info, err := os.Stat(filepath.Join(parent, post.slug())); err == nil && info.IsDir() {
			found = append(found, filepath.Join(parent, post.slug()))
		} else if errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
	}
	return found, nil
}

// begin records that files may exist, and so proves that the job is held, before any is touched.
func (m *markdownSite) begin(ctx context.Context, post Post, attempt Attempt) (*stage, []string, error) {
	if err := attempt.save(ctx, states{Markdown: true}); err != nil {
		return nil, nil, err
	}
	work, err := newStage(m.Dir, post.slug())
	if err != nil {
		return nil, nil, err
	}
	folders, err := m.folders(post)
	return work, folders, err
}

func (m *markdownSite) Publish(ctx context.Context, post Post, attempt Attempt) (Result, error) {
	page, err := m.page(post)
	if err := cmp.Or(post.check(), err); err != nil {
		return Result{}, err
	}
	work, folders, err := m.begin(ctx, post, attempt)
	if err != nil {
		return Result{}, err
	}
	defer work.discard()
	home := filepath.Join(m.Dir, post.slug())
	if !m.hexo() {
		home = filepath.Join(m.Dir, folderOf(post.Channel), post.slug())
	}
	// A new folder is filled out of sight, and appears whole.
	folder := filepath.Join(work.dir, "new")
	if len(folders) > 0 {
		folder = folders[0]
	} else if err := os.Mkdir(folder, 0o777); err != nil {
		return Result{}, err
	}
	wanted := map[string]bool{}
	for _, file := range post.files() {
		wanted[file.Name] = true
		if err := m.copy(ctx, work, file, filepath.Join(folder, file.Name)); err != nil {
			return Result{}, err
		}
	}
	if !m.hexo() {
		err = work.write(ctx, filepath.Join(folder, "index.md"), strings.NewReader(page))
	}
	if err == nil && folder != home {
		err = move(ctx, folder, home)
	}
	if err == nil && m.hexo() {
		err = work.write(ctx, home+".md", strings.NewReader(page))
	}
	if err != nil {
		return Result{}, err
	}
	return Result{State: states{Markdown: true}.encode()}, removeUnwanted(home, wanted)
}

// copy writes a medium, unless it is there.
func (m *markdownSite) copy(ctx context.Context, work *stage, file media.File, path string) error {
	data := m.media.Reader(ctx, file)
	if file.Type == "image/svg+xml" {
		drawing, err := io.ReadAll(data)
		if err != nil {
			return err
		}
		return work.write(ctx, path, strings.NewReader(framedSVG(drawing)))
	}
	if info, err := os.Stat(path); err == nil && info.Size() == file.Size {
		return nil
	}
	return work.write(ctx, path, data)
}

// removeUnwanted deletes the media of earlier versions, and leaves any file that someone added.
func removeUnwanted(folder string, wanted map[string]bool) error {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if mediaName.MatchString(entry.Name()) && !wanted[entry.Name()] {
			err = errors.Join(err, os.Remove(filepath.Join(folder, entry.Name())))
		}
	}
	return err
}

func (m *markdownSite) Withdraw(ctx context.Context, post Post, attempt Attempt) (Result, error) {
	if stored, err := attempt.states(); err != nil || !stored.Markdown {
		return Result{State: attempt.State}, err
	}
	work, paths, err := m.begin(ctx, post, attempt)
	if err != nil {
		return Result{}, err
	}
	defer work.discard()
	if m.hexo() {
		paths = append([]string{filepath.Join(m.Dir, post.slug()+".md")}, paths...)
	}
	for i, path := range paths {
		if err := move(ctx, path, filepath.Join(work.dir, strconv.Itoa(i))); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Result{}, err
		}
	}
	return Result{State: attempt.State}, nil
}

func (m *markdownSite) Check(_ context.Context, channel string) error {
	if err := checkChannel(channel); err != nil {
		return err
	}
	work, err := newStage(m.Dir, "check")
	if err != nil {
		return permanent("markdown.dir cannot be written: %w", err)
	}
	work.discard()
	return nil
}
