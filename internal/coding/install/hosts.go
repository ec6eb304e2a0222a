package install

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"os"
	"path/filepath"
)

// serverName is loci's name among a host's MCP servers.
const serverName = "loci"

//go:embed opencode.js
var opencodePlugin []byte

func (p *planner) claude() error {
	moved := p.Getenv("CLAUDE_CONFIG_DIR")
	dir := cmp.Or(moved, filepath.Join(p.Home, ".claude"))
	return errors.Join(
		p.editJSON(filepath.Join(dir, "settings.json"), p.hooks),
		p.editJSON(filepath.Join(cmp.Or(moved, p.Home), ".claude.json"),
			p.server("mcpServers", field{"type", "stdio"}, field{"command", p.Binary}, field{"args", []string{"mcp"}})),
		p.skills(dir),
	)
}

func (p *planner) codex() error {
	dir := cmp.Or(p.Getenv("CODEX_HOME"), filepath.Join(p.Home, ".codex"))
	if !p.removing {
		p.note("Codex skips new hooks until you trust them: open /hooks in Codex.")
	}
	return errors.Join(
		p.editJSON(filepath.Join(dir, "hooks.json"), p.hooks),
		p.edit(filepath.Join(dir, "config.toml"), p.codexServer),
		p.skills(dir),
	)
}

func (p *planner) cursor() error {
	dir := filepath.Join(p.Home, ".cursor")
	// Cursor starts a user's servers outside the project.
	args := []string{"mcp", "--dir", "${workspaceFolder}"}
	return errors.Join(
		p.editJSON(filepath.Join(dir, "hooks.json"), func(root node) error {
			if !p.removing && !root.get("version").exists() {
				root.set("version", 1)
			}
			return p.hooks(root)
		}),
		p.editJSON(filepath.Join(dir, "mcp.json"), p.server("mcpServers", field{"command", p.Binary}, field{"args", args})),
		p.skills(dir),
	)
}

func (p *planner) gemini() error {
	dir := filepath.Join(cmp.Or(p.Getenv("GEMINI_CLI_HOME"), p.Home), ".gemini")
	return errors.Join(
		p.editJSON(filepath.Join(dir, "settings.json"), p.hooks,
			p.server("mcpServers", field{"command", p.Binary}, field{"args", []string{"mcp"}})),
		p.skills(dir),
	)
}

func (p *planner) opencode() error {
	configs := cmp.Or(p.Getenv("XDG_CONFIG_HOME"), filepath.Join(p.Home, ".config"))
	dir := cmp.Or(p.Getenv("OPENCODE_CONFIG_DIR"), filepath.Join(configs, "opencode"))
	server := p.server("mcp", field{"type", "local"}, field{"command", []string{p.Binary, "mcp"}})
	settings := filepath.Join(dir, "opencode.json")
	var err error
	if _, absent := os.Stat(settings + "c"); absent == nil {
		if p.removing { // it may have gone into the other file before this one was made
			err = p.editJSON(settings, server)
		}
		settings += "c"
	}
	plugin := bytes.Replace(opencodePlugin, []byte(`"loci"`), marshal(p.Binary, ""), 1)
	return errors.Join(
		err,
		p.editJSON(settings, server),
		p.own(Change{Path: filepath.Join(dir, "plugins", "loci.js"), New: plugin}),
		p.skills(dir),
	)
}
