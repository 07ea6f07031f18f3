package jail

import (
	"strings"
	"testing"
)

func TestSubordinateIDsAreFoundByNameOrNumber(t *testing.T) {
	const table = "other:100000:65536\nuser:200000:1000\n\n#user:1:99999\nuser:300000:65536\n1001:400000:65536"
	for _, c := range []struct {
		name       string
		uid, first int
	}{{"user", 1000, 300000}, {"numbered", 1001, 400000}, {"absent", 1002, 0}} {
		if first, found := firstSubordinate(table, c.name, c.uid); first != c.first || found != (c.first != 0) {
			t.Errorf("%s: got %d, %v", c.name, first, found)
		}
	}
}

func TestTheSettingThatForbidsNamespacesIsNamed(t *testing.T) {
	settings := map[string]string{"kernel.unprivileged_userns_clone": "1", "kernel.apparmor_restrict_unprivileged_userns": "1"}
	sysctl := func(name string) string { return settings[name] }
	if got := obstacle(false, sysctl); !strings.HasSuffix(got, "sysctl -w kernel.apparmor_restrict_unprivileged_userns=0") {
		t.Errorf("for a user: %q", got)
	}
	if got := obstacle(true, sysctl); got != "" {
		t.Errorf("for root, who needs no user namespace: %q", got)
	}
}
