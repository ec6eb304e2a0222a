package rest

import (
	"cmp"
	"net/http"
	"reflect"

	"github.com/loci/loci/internal/engine/auth"
)

// route is one row of the table. Make it with [handle].
type route struct {
	method, path string
	name         string // the OpenAPI operation id
	summary      string
	access       auth.Access // an admin's, unless the row asks for less
	status       int         // of success; 200 if zero
	// strict refuses unknown parameters and fields, where ignoring one could widen a delete.
	strict  bool
	endless bool // exempt from requestTimeout
	legacy  bool

	// What the OpenAPI document says. handle fills these in from its function's types.
	query, body reflect.Type
	replies     []reflect.Type
	takesLines  bool   // the body is a list that may also come as JSON Lines
	replyType   string // the media type, if not JSON

	serve func(*call) error
}

// none stands for the query or body of a route that has none.
type none struct{}

// written is the reply of a handler that has written its own.
type written struct{}

// handle completes a row with its handler. Query is a struct that is filled from
// the query string by its json tags, and Body is read from JSON.
func handle[Query, Body, Reply any](r route, handler func(c *call, query Query, body Body) (Reply, error)) route {
	r.query, r.status = reflect.TypeFor[Query](), cmp.Or(r.status, http.StatusOK)
	hasBody := reflect.TypeFor[Body]() != reflect.TypeFor[none]()
	if hasBody {
		r.body = reflect.TypeFor[Body]()
	}
	if r.replies == nil {
		r.replies = shapes(*new(Reply))
	}
	parameters, fields := fieldsOf(r.query), fieldsOf(reflect.TypeFor[Body]())
	r.serve = func(c *call) error {
		var query Query
		var body Body
		if err := bindQuery(c.r.URL.RawQuery, reflect.ValueOf(&query).Elem(), parameters, r.strict); err != nil {
			return err
		}
		if hasBody {
			if err := c.readJSON(&body, fields, r.strict); err != nil {
				return err
			}
		}
		reply, err := handler(c, query, body)
		if _, done := any(reply).(written); err != nil || done {
			return err
		}
		return c.reply(r.status, reply)
	}
	return r
}

// shapes lists the replies of a handler whose own type does not tell.
func shapes(examples ...any) []reflect.Type {
	types := make([]reflect.Type, len(examples))
	for i, example := range examples {
		types[i] = reflect.TypeOf(example)
	}
	return types
}
