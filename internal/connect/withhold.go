package connect

// MayQuoteSQL reports whether the connector's errors are a database's, which can
// repeat the statements in the configuration. Only an admin is shown those.
func (p Place) MayQuoteSQL() bool { return p.Kind == "table" }

// WithoutSQL returns h as it is shown to everyone else.
func (h Health) WithoutSQL() Health {
	for _, text := range []*string{&h.Error, &h.LastError} {
		if *text != "" && h.MayQuoteSQL() {
			*text = "the table cannot be read in full; an admin sees why on the console's Connectors page"
		}
	}
	return h
}
