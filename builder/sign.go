package builder

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/gpudeb/gpudeb/internal/tool"
)

var debsign = tool.Tool{Name: "debsign", Package: "devscripts"}

func checkKey(ctx context.Context, key string) error {
	if key == "" {
		return nil
	}
	if err := debsign.Check(); err != nil {
		return err
	}
	if _, err := tool.Output(tool.Gpg.Command(ctx, "--list-secret-keys", "--", key)); err != nil {
		return fmt.Errorf("cannot sign with %q: %w\n  to list your keys: gpg --list-secret-keys", key, err)
	}
	return nil
}

// sign signs each .changes file, and the .dsc or .buildinfo that it lists. With no key it does nothing.
func sign(ctx context.Context, key string, changes ...string) error {
	if key == "" {
		return nil
	}
	for _, path := range changes {
		cmd := debsign.Command(ctx, "--re-sign", "-k", key, "./"+filepath.Base(path))
		cmd.Dir = filepath.Dir(path)
		if _, err := tool.Output(cmd); err != nil {
			return err
		}
	}
	return nil
}
