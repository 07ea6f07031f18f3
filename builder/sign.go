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

func (b *cellBuild) sign(ctx context.Context) error {
	return signChanges(ctx, b.SignKey, b.path(workDir), b.written.Changes, b.built.Changes)
}

// signChanges signs the .changes files in dir, and the .dsc and .buildinfo that they list, if there is a key.
func signChanges(ctx context.Context, key, dir string, changes ...string) error {
	if key == "" {
		return nil
	}
	cmd := debsign.Command(ctx, "--re-sign", "-k", key)
	for _, file := range changes {
		cmd.Args = append(cmd.Args, "./"+filepath.Base(file))
	}
	cmd.Dir = dir
	_, err := tool.Output(cmd)
	return err
}
