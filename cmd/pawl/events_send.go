package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/intake"
	"github.com/pawl/pawl/internal/server/api"
)

const (
	sendEvents = 2000
	sendBytes  = 2 << 20
	// longestLine has room for the largest event, with every byte escaped.
	longestLine = 1 << 20
	// sendPause is how long lines wait for more of a pipe.
	sendPause = 200 * time.Millisecond
)

type eventsSend struct {
	File string `arg:"" optional:"" default:"-" help:"One event on each line. A name that ends in .gz is inflated. The default is standard input."`
	From int    `default:"1" placeholder:"LINE" help:"The first line to send, to go on after a failure."`
}

func (c *eventsSend) Run(r *remote) (err error) {
	var source io.Reader = os.Stdin
	if c.File != "-" {
		file, err := os.Open(c.File)
		if err != nil {
			return err
		}
		defer file.Close()
		source = file
	}
	if strings.HasSuffix(c.File, ".gz") {
		if source, err = gzip.NewReader(source); err != nil {
			return fmt.Errorf("read %s: %w", c.File, err)
		}
	}
	u := &upload{remote: r}
	err = u.run(readLines(source, c.From))
	if r.json {
		fmt.Printf(`{"accepted":%d,"rejected":%d}`+"\n", u.accepted, u.rejected)
	} else {
		fmt.Printf("%d accepted, %d rejected\n", u.accepted, u.rejected)
	}
	if err == nil && u.rejected > 0 {
		return errors.New("some events were rejected")
	}
	return err
}

// inputLine is one that is not blank, or the failure to read it.
type inputLine struct {
	number  int
	text    []byte
	tooLong bool
	err     error
}

func readLines(source io.Reader, from int) <-chan inputLine {
	lines := make(chan inputLine, 64)
	go func() {
		defer close(lines)
		reader := bufio.NewReaderSize(source, longestLine)
		for number := 1; ; number++ {
			text, err := reader.ReadSlice('\n')
			line := inputLine{number: number, tooLong: errors.Is(err, bufio.ErrBufferFull)}
			for errors.Is(err, bufio.ErrBufferFull) {
				_, err = reader.ReadSlice('\n')
			}
			if err != nil && err != io.EOF {
				lines <- inputLine{number: number, err: err}
				return
			}
			if !line.tooLong {
				line.text = bytes.Clone(intake.TrimLine(text))
			}
			if number >= from && (line.tooLong || len(line.text) > 0) {
				lines <- line
			}
			if err != nil {
				return
			}
		}
	}()
	return lines
}

// upload sends lines in requests of a bounded size.
type upload struct {
	remote             *remote
	accepted, rejected int
	body               []byte
	// numbers has that of each line in body.
	numbers []int
}

func (u *upload) run(lines <-chan inputLine) (err error) {
	for tick := time.Tick(sendPause); err == nil; {
		select {
		case <-tick:
			err = u.flush()
		case line, more := <-lines:
			switch {
			case !more:
				return u.flush()
			case line.err != nil:
				return errors.Join(u.flush(), fmt.Errorf("read line %d: %w", line.number, line.err))
			case line.tooLong:
				u.reject(line.number, "the line is over 1 MiB; each must hold one event")
			default:
				u.body, u.numbers = append(append(u.body, line.text...), '\n'), append(u.numbers, line.number)
				if len(u.numbers) == sendEvents || len(u.body) >= sendBytes {
					err = u.flush()
				}
			}
		}
	}
	return err
}

func (u *upload) reject(line int, reason string) {
	u.rejected++
	fmt.Fprintf(os.Stderr, "line %d: %s\n", line, printable(reason))
}

// flush repeats a request only after 429, the one answer that is sure to have stored nothing and to pass.
func (u *upload) flush() error {
	if len(u.numbers) == 0 {
		return nil
	}
	first, last := u.numbers[0], u.numbers[len(u.numbers)-1]
	var receipt api.EventsReceipt
	send := func() error {
		return u.remote.call(http.MethodPost, "/v1/events", client.File{Content: u.body, Type: "application/x-ndjson"}, &receipt)
	}
	err := send()
	if client.Status(err) == http.StatusTooManyRequests {
		fmt.Fprintf(os.Stderr, "waiting at line %d: %s\n", first, printable(err.Error()))
	}
	for ; client.Status(err) == http.StatusTooManyRequests; err = send() {
		time.Sleep(time.Second)
	}
	if client.Refused(err) {
		return fmt.Errorf("%w; go on with --from %d", err, first)
	} else if err != nil {
		return fmt.Errorf("%w; go on with --from %d. Lines up to %d may be stored already, and only those with an id are dropped as repeats", err, first, last)
	}
	u.accepted += receipt.Accepted
	for _, rejection := range receipt.Rejected {
		u.reject(u.numbers[rejection.Index], rejection.Error)
	}
	u.body, u.numbers = u.body[:0], u.numbers[:0]
	return nil
}
