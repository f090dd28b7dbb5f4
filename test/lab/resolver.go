package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
)

// loopbackResolver returns a command prefix under which resolv.conf names a loopback address, and
// /etc/hosts is hosts if that is set. The operator falls back to resolv.conf whenever a lookup fails.
func (l *Lab) loopbackResolver(ctx context.Context, part, hosts string) ([]string, error) {
	prefix := []string{"unshare", "--mount"}
	if os.Geteuid() != 0 {
		prefix = append(prefix, "--map-root-user")
	}
	files := map[string]string{"resolv.conf": "nameserver 127.0.9.53\noptions timeout:1 attempts:1\n"}
	if hosts != "" {
		files["hosts"] = hosts
	}
	for name, content := range files {
		path, err := l.WriteFile(part+"/"+name, content)
		if err != nil {
			return nil, err
		}
		prefix = append(prefix, "sh", "-c", `mount --bind "$0" /etc/`+name+` && exec "$@"`, path)
	}

	output, err := exec.CommandContext(ctx, prefix[0], append(prefix[1:], "true")...).CombinedOutput()
	switch {
	case err == nil:
		return prefix, nil
	case os.Geteuid() == 0 || hosts != "":
		return nil, fmt.Errorf("cannot make a mount namespace for %s: %w: %s", part, err, output)
	}
	fmt.Fprintf(os.Stderr, "Warning: this system allows no mount namespace, so %s may ask the system's resolver for names under %s\n", part, Zone)
	return nil, nil
}
