package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/ncruces/go-sqlite3"
)

// sqliteHandle is a connection with its prepared statements. It bypasses
// database/sql, whose cost for each row would double the time of a cold load.
type sqliteHandle struct {
	conn       *sqlite3.Conn
	statements map[string]*sqlite3.Stmt
}

func (h *sqliteHandle) close() (err error) {
	for _, statement := range h.statements {
		err = errors.Join(err, statement.Close())
	}
	return errors.Join(err, h.conn.Close())
}

// bind returns the statement for sql, ready to step.
func (h *sqliteHandle) bind(sql string, args []any) (statement *sqlite3.Stmt, err error) {
	if statement = h.statements[sql]; statement == nil {
		translated := strings.ReplaceAll(sql, "IN ?", "IN (SELECT value FROM json_each(?))")
		if statement, _, err = h.conn.PrepareFlags(translated, sqlite3.PREPARE_PERSISTENT); err != nil {
			return nil, err
		}
		h.statements[sql] = statement
	}
	if len(args) != statement.BindCount() {
		return nil, fmt.Errorf("%d arguments for %q", len(args), sql)
	}
	for i, arg := range args {
		if err := bindOne(statement, i+1, plain(arg)); err != nil {
			return nil, err
		}
	}
	return statement, nil
}

// plain reduces an argument to one of the few types that both dialects bind.
func plain(arg any) any {
	switch arg.(type) {
	case nil, string, int64, float64, []byte, []int64, []string:
		return arg
	}
	switch value := reflect.ValueOf(arg); {
	case value.Kind() == reflect.String:
		return value.String()
	case value.CanInt():
		return value.Int()
	case value.Kind() == reflect.Bool && value.Bool():
		return int64(1)
	case value.Kind() == reflect.Bool:
		return int64(0)
	case value.Kind() == reflect.Slice && value.Type().Elem().Kind() == reflect.Uint8:
		return value.Bytes()
	}
	return arg
}

func bindOne(statement *sqlite3.Stmt, position int, arg any) error {
	switch arg := arg.(type) {
	case nil:
		return statement.BindNull(position)
	case string:
		return statement.BindText(position, arg)
	case int64:
		return statement.BindInt64(position, arg)
	case float64:
		return statement.BindFloat(position, arg)
	case []byte:
		if len(arg) == 0 {
			return statement.BindZeroBlob(position, 0)
		}
		return statement.BindBlob(position, arg)
	case []int64, []string:
		list, err := json.Marshal(arg)
		if err != nil {
			return err
		}
		return statement.BindRawText(position, list)
	}
	return fmt.Errorf("cannot bind a %T", arg)
}

func scan(statement *sqlite3.Stmt, dest []any) error {
	for i, into := range dest {
		switch into := into.(type) {
		case *borrowed:
			*into = statement.ColumnRawBlob(i)
		case *[]byte:
			*into = bytes.Clone(statement.ColumnRawBlob(i))
		case *float64:
			*into = statement.ColumnFloat(i)
		case *bool:
			*into = statement.ColumnBool(i)
		default:
			switch value := reflect.ValueOf(into).Elem(); {
			case value.Kind() == reflect.String:
				value.SetString(statement.ColumnText(i))
			case value.CanInt():
				value.SetInt(statement.ColumnInt64(i))
			default:
				return fmt.Errorf("cannot scan into a %T", into)
			}
		}
	}
	return nil
}
