package rebase

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/gpudeb/gpudeb/patches"
	"github.com/gpudeb/gpudeb/source"
	"github.com/gpudeb/gpudeb/source/gbp"
)

// exportAgain writes patches as gbp pq export would now, so that the next export leaves them alone. That goes for each
// patch that gbp wrote, since even one that applies as it is has new ids in its index lines. In a repository that uses
// gbp pq, it also goes for any other that the rebase has had to rewrite.
func (n *session) exportAgain(ctx context.Context) error {
	if n.checkout == nil {
		return nil
	}
	s := n.stack
	usesPQ := sync.OnceValue(func() bool {
		isExported := func(p oldPatch) bool { return gbp.IsExported(p.patch()) }
		return slices.ContainsFunc(n.old.patches, isExported) || n.checkout.HasPatchQueue(ctx)
	})
	var names []string
	var headers [][]byte
	var all [][]patches.Change
	for _, p := range n.old.patches {
		now, _ := s.Patch(p.Name)
		if now == nil || !s.IsApplied(p.Name) {
			continue
		}
		changes, err := n.changesOf(p.Name)
		if err != nil {
			return err
		}
		var header []byte
		rewritten := !bytes.Equal(now.Bytes(), p.text)
		switch exported := gbp.IsExported(p.patch()); {
		case exported && (rewritten || !sameChanges(changes, p.changes)):
			header = gbp.ExportedHeader(now.Header)
		case !exported && rewritten && usesPQ():
			header = gbp.Convert(now, p.Name, n.log.Top().Maintainer, cmp.Or(n.Now, time.Now()))
		}
		if header != nil {
			names, headers, all = append(names, p.Name), append(headers, header), append(all, changes)
		}
	}
	diffs, err := n.checkout.Diffs(ctx, all)
	for i, diff := range diffs {
		if text := slices.Concat(headers[i], diff); source.Accepts(text) {
			err, n.exported = errors.Join(err, s.WritePatch(names[i], text)), true
		}
	}
	return err
}

func sameChanges(a, b []patches.Change) bool {
	sorted := func(changes []patches.Change) []patches.Change {
		return slices.SortedFunc(slices.Values(changes), func(a, b patches.Change) int { return cmp.Compare(a.Name, b.Name) })
	}
	return slices.EqualFunc(sorted(a), sorted(b), func(a, b patches.Change) bool {
		return a.Name == b.Name && a.Old.Equal(b.Old) && a.New.Equal(b.New)
	})
}
