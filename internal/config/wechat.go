package config

import "path/filepath"

func (c *Config) checkWeChat() error {
	for _, site := range c.WeChat.Sites {
		site.Resolve(filepath.Dir(c.File))
	}
	return c.WeChat.Check()
}
