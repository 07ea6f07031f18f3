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

// sign signs both .changes files, and the .dsc and .buildinfo that they list.
func (b *cellBuild) sign(ctx context.Context) error {
	if b.SignKey == "" {
		return nil
	}
	cmd := debsign.Command(ctx, "--re-sign", "-k", b.SignKey,
		"./"+filepath.Base(b.written.Changes), "./"+filepath.Base(b.built.Changes))
	cmd.Dir = b.path(workDir)
	_, err := tool.Output(cmd)
	return err
}
