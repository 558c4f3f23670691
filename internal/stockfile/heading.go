package stockfile

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// role is what a column's name says about it.
type role uint8

const (
	unknownRole role = iota
	// secretRole is a part of an item.
	secretRole
	// asideRole is the seller's own business, which buyers must not get.
	asideRole
	// openRole is a common name that could be either.
	openRole
	// mixedRole is several names on a line of text, not all of them secretRole.
	mixedRole
)

var roles = func() map[string]role {
	roles := map[string]role{}
	for role, names := range map[role]string{
		secretRole: `secret code key item card cardno cardnum cardnumber cardcode cardkey cardpin cardpassword pin pincode password passwd pwd
			account username user login email token voucher vouchercode coupon couponcode license licence licensekey licencekey cdk cdkey
			activationcode redeemcode redemptioncode giftcode giftcard giftcardcode productkey serialkey
			卡密 卡号 密码 卡密码 账号 帐号 账户 帐户 用户名 邮箱 激活码 兑换码 充值码 注册码 授权码 券码 密钥 秘钥 卡密内容 卡號 密碼 帳號 啟用碼 兌換碼`,
		asideRole: `# index row note remark comment memo price cost amount facevalue denomination supplier batch created createdat sku product
			序号 备注 价格 单价 进价 成本 售价 金额 面值 面额 供应商 批次 创建时间 商品 商品名称 序號 備註`,
		openRole: `id no number serial serialno serialnumber sn name value content status date expiry expire
			编号 序列号 名称 内容 状态 日期 有效期 到期时间`,
	} {
		for name := range strings.FieldsSeq(names) {
			roles[name] = role
		}
	}
	return roles
}()

var (
	// aside is a remark in a name, as in "PIN (required)".
	aside        = regexp.MustCompile(`\s*[(（][^)）]*[)）]$`)
	passwordName = regexp.MustCompile(`pin|passw|pwd|secret|密`)
	nameGaps     = strings.NewReplacer(" ", "", "_", "", "-", "", ".", "", "*", "", ":", "", "：", "", "\n", "", "\u00a0", "", "\u3000", "")
)

func plainName(name string) string {
	return nameGaps.Replace(strings.ToLower(aside.ReplaceAllString(trim(name), "")))
}

func sameName(a, b string) bool { return a != "" && plainName(a) == plainName(b) }

func roleOf(name string) role {
	const longest = 100
	if len(name) > longest || strings.ContainsFunc(plainName(name), unicode.IsDigit) {
		return unknownRole
	}
	lookUp := func(name string) role {
		name = plainName(name)
		return max(roles[name], roles[strings.TrimSuffix(name, "s")])
	}
	if role := lookUp(name); role != unknownRole {
		return role
	}
	// A line of text may name its parts, as in "account----password".
	parts := strings.FieldsFunc(name, func(c rune) bool { return strings.ContainsRune(",，;|/:-\t ", c) })
	switch {
	case len(parts) < 2 || slices.ContainsFunc(parts, func(part string) bool { return lookUp(part) == unknownRole }):
		return unknownRole
	case slices.ContainsFunc(parts, func(part string) bool { return lookUp(part) != secretRole }):
		return mixedRole
	}
	return secretRole
}

// findHeader returns the index of the row that names the columns, or -1. given
// are names that the user knows it to have. A title may be a known name too, so
// the widest such row wins.
func (s sheet) findHeader(given []string) int {
	found, foundWidth := -1, 0
	for i, r := range s[:min(len(s), maxHeading)] {
		values := r.values()
		named := slices.ContainsFunc(values, func(value string) bool {
			return roleOf(value) != unknownRole || slices.ContainsFunc(given, func(name string) bool { return sameName(value, name) })
		})
		if named && len(values) > foundWidth && !slices.ContainsFunc(values, looksLikeValue.MatchString) {
			found, foundWidth = i, len(values)
		}
	}
	return found
}

var looksLikeValue = regexp.MustCompile(`\d{3}|@|^\d+$`)

// kindOfCode is a name such as "Steam keys", "promo_code" or "会员兑换码".
var kindOfCode = regexp.MustCompile(`(?i)^[\pL _]*(?:[ _](?:code|key|pin|card|serial|voucher|account)s?|码|碼|卡密|卡号|账号|密钥)[:：]?$`)

// namesItsCodes reports whether a single column begins with such a name, which the rows after it are not like.
func (s sheet) namesItsCodes() bool {
	return len(s) > 1 && len(s.usedColumns()) == 1 && kindOfCode.MatchString(strings.Join(s[0].values(), joiner)) && s[0].traits().standsOut(s[1:].traits())
}

// repeats reports whether r is the header again, as where files were joined.
func (r row) repeats(header row) bool {
	return slices.EqualFunc(r.cells, header.cells, func(a, b cell) bool { return a.text == b.text })
}

// splitHeading returns the header, which has no cells if there is none, and the rows after it.
func (s sheet) splitHeading(o Options) (header row, body sheet, err error) {
	for len(s) > 0 && s[0].line <= o.Skip {
		s = s[1:]
	}
	if len(s) == 0 || o.Header != nil && !*o.Header {
		return row{}, s, nil
	}
	at := s.findHeader(o.Columns)
	if at < 0 && o.Header == nil && !s.namesItsCodes() {
		return row{}, s, nil
	}
	at = max(at, 0)
	header, body = s[at], s[at+1:]
	usual := body.traits()
	for _, title := range s[:at] {
		if len(title.values()) >= len(header.values()) && !title.traits().standsOut(usual) {
			return row{}, nil, badLine(header.line, "looks like a header, but line %d before it looks like an item: "+
				"say skip=%d if all before it is a title, or header=false if there is no header", title.line, header.line-1)
		}
	}
	return header, body, nil
}

// checkForNotes refuses items that look like a title, a header, a total or a comment.
// headed says that a header came before them.
func (s sheet) checkForNotes(headed bool, o Options) error {
	const edge, mend = 5, "delete it, or say as_is=true if it is an item"
	for n := min(edge, len(s)-1); n > 0 && (o.Header == nil || *o.Header); n-- {
		switch line := s[n-1].line; {
		case !s[:n].allStandOut(s[n:].traits(), wordy):
		case !headed:
			return badLine(line, "looks like a title or a header, and not like the items after it: "+
				"say skip=%d to leave out all up to it, or header=false if it is an item", line)
		case !o.AsIs: // header=false would put the header on sale
			return badLine(line, "looks like a note, and not like the items after it: "+mend)
		}
	}
	if o.AsIs {
		return nil
	}
	for n := min(edge, len(s)/3); n > 0; n-- {
		if rest := len(s) - n; s[rest:].allStandOut(s[:rest].traits(), spaced|foreign) {
			return badLine(s[rest].line, "looks like a note or a total, and not like the items before it: "+mend)
		}
	}
	for i, r := range s {
		text := strings.Join(r.values(), joiner)
		saidToBeItem := i == 0 && o.Header != nil
		if remark.MatchString(text) || !saidToBeItem && roleOf(text) != unknownRole {
			return badLine(r.line, "looks like a header, a comment or a total: "+mend)
		}
	}
	return nil
}

// remark is a comment, a total, a rule of dashes, or the start of a web page saved as a sheet.
var remark = regexp.MustCompile(`(?i)^(?:#+\s|//\s|<(?:!doctype|html|table|\?xml)|(?:(?:sub|grand )?total|sum|count|合计|总计|小计|共计)(?:$|[\s:：,])|[^\pL\pN]+$)`)

// traits are what tells words from codes: those that any of some rows has.
type traits struct {
	has trait
	// shortest and longest are in characters.
	shortest, longest int
}

type trait uint16

const (
	spaced trait = 1 << iota
	foreign
	digitless
	// numberedWord is as in "Sheet1".
	numberedWord
	lettered
	lowercase
	// unaddressed is having no @.
	unaddressed

	wordy = spaced | foreign | digitless | numberedWord
)

var wordAndDigit = regexp.MustCompile(`^[A-Za-z_]{3,}\d(,|$)`)

func (r row) traits() traits {
	text := strings.Join(r.values(), joiner)
	length := utf8.RuneCountInString(text)
	t := traits{shortest: length, longest: length}
	note := func(trait trait, has bool) {
		if has {
			t.has |= trait
		}
	}
	note(spaced, strings.ContainsFunc(text, unicode.IsSpace))
	note(foreign, length < len(text))
	note(digitless, !strings.ContainsFunc(text, unicode.IsDigit))
	note(numberedWord, wordAndDigit.MatchString(text))
	note(lettered, strings.ContainsFunc(text, unicode.IsLetter))
	note(lowercase, strings.ContainsFunc(text, unicode.IsLower))
	note(unaddressed, !strings.Contains(text, "@"))
	return t
}

// traits looks at the first thousand rows.
func (s sheet) traits() (all traits) {
	for i, r := range s[:min(len(s), 1000)] {
		t := r.traits()
		if i == 0 {
			all = t
		}
		all = traits{all.has | t.has, min(all.shortest, t.shortest), max(all.longest, t.longest)}
	}
	return all
}

// standsOut reports whether a row reads like words where the usual ones do not.
func (t traits) standsOut(usual traits) bool {
	novel := t.has &^ usual.has
	otherLength := t.longest < usual.shortest || t.shortest > usual.longest
	switch {
	case t.has&wordy == 0, (t.has|usual.has)&unaddressed == 0:
		return false
	case novel&(spaced|foreign|lettered|lowercase|unaddressed) != 0:
		return true
	}
	// A random code may lack digits by chance, but then it has the usual length.
	return otherLength && (novel != 0 || 2*t.longest <= usual.shortest)
}

// allStandOut reports whether each row does, and has one of the needed traits.
func (s sheet) allStandOut(usual traits, needed trait) bool {
	return !slices.ContainsFunc(s, func(r row) bool {
		t := r.traits()
		return t.has&needed == 0 || !t.standsOut(usual)
	})
}
