package content

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
)

// ID names one article, by whichever route or link it came. IDs compare with ==.
type ID struct {
	Biz string // the account: its number in padded base64, such as "MzA3MDM3NjE5NQ=="
	Mid int64  // the message
	Idx int    // the article's place in the message, from 1
}

// NewID makes an ID from the texts of __biz, mid and idx.
func NewID(biz, mid, idx string) (ID, error) {
	account, ok := canonicalBiz(biz)
	if !ok {
		return ID{}, fmt.Errorf("__biz %.40q is not an account", biz)
	}
	message, err := strconv.ParseInt(mid, 10, 64)
	if err != nil || message < 1 {
		return ID{}, fmt.Errorf("mid %.40q is not a positive number", mid)
	}
	place, err := strconv.ParseInt(idx, 10, 16)
	if err != nil || place < 1 {
		return ID{}, fmt.Errorf("idx %.40q is not a place in a message", idx)
	}
	return ID{Biz: account, Mid: message, Idx: int(place)}, nil
}

// IsZero reports whether the article is not known.
func (id ID) IsZero() bool { return id == ID{} }

// String returns "biz_mid_idx", which is case-sensitive, or "" for the zero ID.
func (id ID) String() string {
	if id.IsZero() {
		return ""
	}
	return fmt.Sprintf("%s_%d_%d", id.Biz, id.Mid, id.Idx)
}

// canonicalBiz restores the padding that links lose when they are passed on.
func canonicalBiz(biz string) (string, bool) {
	number, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(biz, "="))
	if err != nil || len(number) == 0 || len(number) > 24 {
		return "", false
	}
	return base64.StdEncoding.EncodeToString(number), true
}
