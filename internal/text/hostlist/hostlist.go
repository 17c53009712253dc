// Package hostlist reads and matches the hosts of a sandbox.
package hostlist

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"mcp-companion/internal/secret"
	"mcp-companion/internal/text/lazyregexp"
)

// Entry is one of a sandbox's hosts.
type Entry struct {
	// Host is an address, a name in lower case, or "*." and a name, which stands for all names below that one.
	Host string
	// Port is zero for every port.
	Port uint16
}

var name = lazyregexp.New(`^([a-z0-9_][a-z0-9_-]{0,62}\.)*[a-z_][a-z0-9_-]{0,62}$`)

// IsName reports whether text is a host's name in lower case. Its last label starts with no digit, so that no resolver
// takes it for an address.
func IsName(text string) bool { return len(text) <= 253 && name().MatchString(text) }

// Parse reads HOST or HOST:PORT.
func Parse(text string) (Entry, error) {
	if strings.Contains(text, secret.Masked) {
		return Entry{}, fmt.Errorf("%s hides a value that is stored with a server, such as its PGHOST; write the host itself", secret.Masked)
	}
	if strings.Contains(text, "://") {
		return Entry{}, fmt.Errorf("%q is a URL; write HOST or HOST:PORT, without a scheme or a path", text)
	}
	host, port, err := net.SplitHostPort(text)
	entry := Entry{Host: text}
	if err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return Entry{}, fmt.Errorf("%q has no valid port; write HOST or HOST:PORT, without a scheme or a path", text)
		}
		entry = Entry{Host: host, Port: uint16(number)}
	}
	if address, err := netip.ParseAddr(entry.Host); err == nil && address.Zone() == "" {
		entry.Host = address.Unmap().String()
		return entry, nil
	}
	entry.Host = strings.ToLower(strings.TrimSuffix(entry.Host, "."))
	if !IsName(strings.TrimPrefix(entry.Host, "*.")) {
		return Entry{}, fmt.Errorf("%q is not a host; write a name in ASCII or an address, such as example.com, *.example.com or 127.0.0.1:5432", text)
	}
	return entry, nil
}

func (e Entry) String() string {
	if e.Port == 0 {
		return e.Host
	}
	return net.JoinHostPort(e.Host, strconv.Itoa(int(e.Port)))
}

// Covers reports whether e allows a connection to target. "localhost" and 127.0.0.1 are one host.
func (e Entry) Covers(target Entry) bool {
	if e.Port != 0 && e.Port != target.Port {
		return false
	}
	if suffix, isWildcard := strings.CutPrefix(e.Host, "*"); isWildcard {
		return strings.HasSuffix(target.Host, suffix)
	}
	return e.Host == target.Host || e.isLocalhost() && target.isLocalhost()
}

func (e Entry) isLocalhost() bool { return e.Host == "localhost" || e.Host == "127.0.0.1" }

// Allows reports whether one of hosts covers target. One that cannot be read allows nothing.
func Allows(hosts []string, target Entry) bool {
	return slices.ContainsFunc(hosts, func(text string) bool {
		entry, err := Parse(text)
		return err == nil && entry.Covers(target)
	})
}
