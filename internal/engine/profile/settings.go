package profile

import (
	"context"
	"encoding/json"

	"github.com/loci/loci/internal/store"
	"github.com/loci/loci/internal/wire"
	"github.com/loci/loci/memory"
)

const entityType = string(memory.EntityUser)

// builds reports whether profiles are built under the settings.
func (e *Engine) builds(s store.ProfileSettings) bool {
	return e.model != nil && s.Enabled && len(s.Schema) > 0
}

// Settings returns a tenant's settings for profiles. Without a model they are never enabled.
func (e *Engine) Settings(ctx context.Context, tenant string) (shown wire.ProfileSettings, err error) {
	err = e.store.Read(ctx, tenant, func(tx *store.Tx) error {
		s, err := tx.ProfileSettings()
		if err == nil {
			shown, err = e.show(s)
		}
		return err
	})
	return shown, err
}

func (e *Engine) show(s store.ProfileSettings) (shown wire.ProfileSettings, err error) {
	shown.Enabled, shown.Capabilities = s.Enabled && e.model != nil, map[string]bool{"full_rebuild": false}
	if e.model == nil {
		shown.Notes = wire.NewNotes([]string{errNoModel.Error()})
	}
	if len(s.Instructions) > 0 {
		shown.Entities.User.Instructions = new(string(s.Instructions))
	}
	if len(s.Schema) > 0 {
		err = json.Unmarshal(s.Schema, &shown.Entities.User.Schema)
	}
	return shown, err
}

// UpdateSettings changes what the patch holds. Each profile takes a new schema at its next refresh.
func (e *Engine) UpdateSettings(ctx context.Context, tenant string, patch wire.ProfileSettingsPatch) (shown wire.ProfileSettings, err error) {
	if patch.Schema != nil || patch.Instructions != nil {
		return shown, memory.Invalidf(`schema and custom_instructions go under entities, as in {"entities": {"user": {"schema": …}}}`)
	}
	for kind := range patch.Entities {
		if err := checkEntityType(kind); err != nil {
			return shown, err
		}
	}
	owner, err := e.store.EnsureTenant(ctx, tenant)
	if err != nil {
		return shown, err
	}
	err = e.store.Write(ctx, tenant, func(tx *store.Tx) error {
		if err := tx.LockTenant(); err != nil {
			return err
		}
		s, err := tx.ProfileSettings()
		if err != nil {
			return err
		}
		if err := apply(&s, owner, patch); err != nil {
			return err
		}
		if shown, err = e.show(s); err != nil {
			return err
		}
		return tx.PutProfileSettings(s)
	})
	return shown, err
}

func apply(s *store.ProfileSettings, tenant store.Tenant, patch wire.ProfileSettingsPatch) error {
	if patch.Enabled != nil {
		s.Enabled = *patch.Enabled
	}
	user := patch.Entities[entityType]
	if given, set := user["schema"]; given != nil {
		shape, err := readSchema(given)
		if err != nil {
			return err
		}
		if err := shape.checkDescribed(); err != nil {
			return err
		}
		s.Schema = shape.text
	} else if set {
		s.Schema = nil
	}
	given, set := user["custom_instructions"]
	if !set {
		return nil
	}
	instructions, isText := given.(string)
	if given != nil && !isText {
		return memory.Invalidf("custom_instructions must be a string or null")
	}
	instructions, err := admitInstructions(tenant, "custom_instructions", instructions)
	s.Instructions = []byte(instructions)
	return err
}

func checkEntityType(kind string) error {
	if kind != entityType {
		return memory.Invalidf("only users have profiles, so the entity type must be user, not %.40q", kind)
	}
	return nil
}
