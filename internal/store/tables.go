package store

import (
	"errors"
	"reflect"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// table is one table of the schema.
type table struct {
	name    string
	columns []tableColumn
}

type tableColumn struct {
	name, kind string
	nullable   bool
}

// allTables returns the schema's tables, parents first. They are read off a
// scratch database, so that a new table cannot be forgotten.
func allTables() (tables []table, err error) {
	scratch, err := sqlite3.Open(":memory:")
	if err != nil {
		return nil, err
	}
	handle := &sqliteHandle{conn: scratch, statements: map[string]*sqlite3.Stmt{}}
	defer func() { err = errors.Join(err, handle.close()) }()
	for version := 1; version <= Format; version++ {
		script, err := migration(version)
		if err == nil {
			err = scratch.Exec(script)
		}
		if err != nil {
			return nil, err
		}
	}
	rows, err := handle.bind(`SELECT t.name, c.name, c.type, NOT c."notnull" AND NOT c.pk
		FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' ORDER BY t.rowid, c.cid`, nil)
	if err != nil {
		return nil, err
	}
	for rows.Step() {
		if name := rows.ColumnText(0); len(tables) == 0 || tables[len(tables)-1].name != name {
			tables = append(tables, table{name: name})
		}
		last := &tables[len(tables)-1]
		last.columns = append(last.columns, tableColumn{rows.ColumnText(1), rows.ColumnText(2), rows.ColumnBool(3)})
	}
	return tables, rows.Err()
}

// eachRow calls fn with the values of each of the table's rows, which it may keep.
func (t table) eachRow(tx *Tx, fn func(values []any) error) error {
	var selected []string
	var dest []any
	for _, c := range t.columns {
		expression := c.name
		if c.nullable {
			expression = "COALESCE(" + c.name + ", " + map[string]string{"INTEGER": "0", "REAL": "0", "TEXT": "''", "BLOB": "''"}[c.kind] + ")"
		}
		selected = append(selected, c.name+" IS NULL", expression)
		dest = append(dest, new(bool), map[string]any{"INTEGER": new(int64), "REAL": new(float64), "TEXT": new(string), "BLOB": new([]byte)}[c.kind])
	}
	return tx.query(`SELECT `+strings.Join(selected, ", ")+` FROM `+t.name).each(func() error {
		values := make([]any, len(t.columns))
		for i := range values {
			if null := *dest[2*i].(*bool); !null {
				values[i] = reflect.ValueOf(dest[2*i+1]).Elem().Interface()
			}
		}
		return fn(values)
	}, dest...)
}

func (t table) insert() string {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = c.name
	}
	return `INSERT INTO ` + t.name + ` (` + strings.Join(names, ", ") + `) VALUES (?` + strings.Repeat(", ?", len(names)-1) + `)`
}
