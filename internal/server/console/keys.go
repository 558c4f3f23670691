package console

import (
	"errors"
	"slices"
	"strings"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/apikey"
)

const keysPath = "/console/keys"

func (con *Console) keyPages() {
	con.section(section{systemGroup, admins, "nav.keys", keysPath, "M7.6 8.4a3 3 0 1 0-4.2 4.2a3 3 0 0 0 4.2-4.2zM7.6 8.4l5.4-5.4M11 5l2 2"})
	con.handle(admins, "GET "+keysPath, func(c *call) error { return c.showKeys(keysPage{form: newKeyForm()}) })
	con.handle(admins, "POST "+keysPath, createKey)
	con.handle(admins, "GET "+keysPath+"/{name}/revoke", func(c *call) error {
		keys, err := con.Keys.List(c.ctx)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(keys, func(k apikey.Key) bool { return k.Name == c.path("name") }) {
			return pawl.ErrNotFound
		}
		return c.show("confirm", question{"keys.revoke", c.path("name"), keysPath})
	})
	con.handle(admins, "POST "+keysPath+"/{name}/revoke", func(c *call) error {
		if err := c.operator().RevokeKey(c.ctx, c.path("name")); err != nil {
			return err
		}
		return c.done("revoked", keysPath)
	})
}

type keysPage struct {
	form
	namedPage[apikey.Key]
	// Created and Secret are set in the one answer that shows a new key.
	Created, Secret string
}

func newKeyForm() form { return newForm("keys", "access", string(apikey.Read)) }

func (c *call) showKeys(page keysPage) error {
	keys, err := c.console.Keys.List(c.ctx)
	if err != nil {
		return err
	}
	page.namedPage = pageByName(c, keys, func(k apikey.Key) string { return k.Name })
	return c.show("keys", page)
}

func createKey(c *call) error {
	text := c.field("access")
	if text == "custom" {
		text = strings.NewReplacer(",", " ", "，", " ").Replace(c.field("scopes"))
	}
	var scopes []apikey.Scope
	for scope := range strings.FieldsSeq(text) {
		scopes = append(scopes, apikey.Scope(scope))
	}
	key, secret, err := c.operator().CreateKey(c.ctx, c.field("name"), scopes)
	if err == nil {
		return c.showKeys(keysPage{form: newKeyForm(), Created: key.Name, Secret: secret})
	}
	if errors.Is(err, apikey.ErrNameTaken) {
		err = c.invalid("name", "form.name_taken")
	}
	f, err := c.refused("keys", err)
	if err != nil {
		return err
	}
	return c.showKeys(keysPage{form: f})
}
