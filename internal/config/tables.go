package config

import "os"

// placeTable checks the database that is given beside a user's table, and resolves its path.
func (c *Config) placeTable(database *Database) error {
	if err := database.check(); err != nil {
		return err
	}
	if file, ok := database.File(); ok {
		*database = sqliteAt(c.resolve(file))
	}
	return nil
}

// IsElsewhere reports whether a user's table in database is outside Pawl's own.
func (c *Config) IsElsewhere(database Database) bool {
	own, _ := c.Database.File()
	if file, ok := database.File(); ok {
		a, _ := os.Stat(file)
		b, _ := os.Stat(own)
		if os.SameFile(a, b) {
			return false
		}
	}
	return database != "" && database != c.Database
}
