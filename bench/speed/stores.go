package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"
)

// The systems that hold memories.
const (
	sqlite   = "sqlite"
	postgres = "postgres"
	qdrant   = "mem0-default"
	pgvector = "mem0-pgvector"
)

func isMem0(system string) bool { return system == qdrant || system == pgvector }

// place is where a store lies: a folder and, on PostgreSQL, a database.
type place struct {
	system, folder string
	database       string
	cluster        *url.URL
}

func (b *bench) place(system, name string) place {
	name = strings.ReplaceAll(system+"_"+name, "-", "_")
	p := place{system: system, folder: filepath.Join(b.dir, "stores", name), cluster: b.cluster}
	if system == postgres || system == pgvector {
		p.database = name
	}
	return p
}

// role is loci's own, since row-level security would exempt a superuser. Mem0 needs one, to create its extension.
func (p place) role() string {
	if p.system == postgres {
		return "loci"
	}
	return p.cluster.User.Username()
}

// url is empty for a store that lies in its folder.
func (p place) url() string {
	if p.database == "" {
		return ""
	}
	location := *p.cluster
	password, _ := location.User.Password()
	location.User, location.Path = url.UserPassword(p.role(), password), "/"+p.database
	return location.String()
}

// location is what loci opens.
func (p place) location() string {
	if p.database == "" {
		return filepath.Join(p.folder, "loci.db")
	}
	return p.url()
}

func execute(ctx context.Context, location string, statements ...string) error {
	conn, err := pgx.Connect(ctx, location)
	if err != nil {
		return err
	}
	for i := 0; err == nil && i < len(statements); i++ {
		_, err = conn.Exec(ctx, statements[i])
	}
	return errors.Join(err, conn.Close(ctx))
}

func createRole(ctx context.Context, cluster *url.URL) error {
	password, _ := cluster.User.Password()
	return execute(ctx, cluster.String(), fmt.Sprintf(
		"DO $$ BEGIN CREATE ROLE loci LOGIN PASSWORD '%s'; EXCEPTION WHEN duplicate_object THEN END $$", strings.ReplaceAll(password, "'", "''")))
}

func (p place) remove(ctx context.Context) error {
	if err := os.RemoveAll(p.folder); err != nil || p.database == "" {
		return err
	}
	return execute(ctx, p.cluster.String(), "DROP DATABASE IF EXISTS "+p.database+" WITH (FORCE)")
}

// reset makes the store empty or, given a template, a copy of that. The copy is
// flushed, so that no timed write waits for it.
func (p place) reset(ctx context.Context, template *place) error {
	if err := errors.Join(p.remove(ctx), os.MkdirAll(p.folder, 0o700)); err != nil {
		return err
	}
	create := "CREATE DATABASE " + p.database + " OWNER " + p.role()
	if template != nil {
		create += " STRATEGY FILE_COPY TEMPLATE " + template.database
		if err := errors.Join(os.CopyFS(p.folder, os.DirFS(template.folder)), filepath.WalkDir(p.folder, flush)); err != nil {
			return err
		}
	}
	if p.database == "" {
		return nil
	}
	return execute(ctx, p.cluster.String(), create)
}

func flush(path string, entry fs.DirEntry, err error) error {
	if err != nil || entry.IsDir() {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
