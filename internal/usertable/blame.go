package usertable

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// blame reads an error of PostgreSQL's or SQLite's, and returns [ErrMisfit], [ErrRefused] or nil.
func (p *plan) blame(err error) error {
	var postgres interface{ SQLState() string }
	var sqlite interface{ Code() int }
	switch {
	case errors.As(err, &postgres):
		return p.blameOnPostgres(postgres.SQLState())
	case errors.As(err, &sqlite):
		const tooBig, constraint, mismatch, trigger = 18, 19, 20, 1811
		if sqlite.Code() == trigger {
			return ErrRefused
		} else if slices.Contains([]int{tooBig, constraint, mismatch}, sqlite.Code()&0xff) {
			return ErrMisfit
		}
	}
	return nil
}

func (p *plan) blameOnPostgres(state string) error {
	// The rows' own numbers were found to be in range, and a missing partition has the code of a check.
	const sequenceAtItsEnd, outOfRange, raised, check = "2200H", "22003", "P0001", "23514"
	switch {
	case state == sequenceAtItsEnd:
		return nil
	case state == outOfRange, state == raised, state == check && p.partitioned:
		return ErrRefused
	// Data, constraints, a view's check, and a value too large to index or too deep.
	case slices.ContainsFunc([]string{"22", "23", "44", "54000", "54001"}, func(class string) bool { return strings.HasPrefix(state, class) }):
		return ErrMisfit
	}
	return nil
}

// mysqlMisfits are the codes by which MySQL and MariaDB refuse a value, or say that they have changed it.
var mysqlMisfits = []int{
	1048, 1263, // NULL
	1062, 1586, 1216, 1452, // a unique or foreign key
	1118, 1264, 1265, 1406, 1690, // too large
	1292, 1300, 1365, 1366, 1367, 1411, 3854, 3988, // not of the type, or of the character set
	3140, 3141, 3157, // JSON
	1369, 3819, 4025, // a view's check, a constraint
}

// lastID is the largest value of an integer type, which AUTO_INCREMENT goes on giving once it is there.
var lastID = regexp.MustCompile(`'(127|255|32767|65535|8388607|16777215|2147483647|4294967295)'`)

func blameOnMySQL(code int, message string) error {
	const duplicate, noPartition, signalled = 1062, 1526, 1644
	switch {
	case code == noPartition, code == signalled, code == duplicate && lastID.MatchString(message):
		return ErrRefused
	case slices.Contains(mysqlMisfits, code):
		return ErrMisfit
	}
	return nil
}
