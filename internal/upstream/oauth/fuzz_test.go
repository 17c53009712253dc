package oauth

import (
	"net/netip"
	"net/url"
	"strings"
	"testing"
)

// Nothing here is dialled. A public server's metadata must lead neither to plain http nor into the user's network.
func FuzzAddress(f *testing.F) {
	f.Add("https://user@Example.com:443/a%2Fb/?c#d")
	f.Add("https://[::ffff:10.0.0.1]/")
	f.Add("http://localhost:1/")
	policy := addressPolicy{server: parseURL("https://mcp.example.com/mcp")}
	f.Fuzz(func(t *testing.T, issuer string) {
		if policy.check(issuer) != nil {
			return
		}
		u := parseURL(issuer)
		ip, err := netip.ParseAddr(u.Hostname())
		if ip = ip.Unmap(); u.Scheme != "https" || err == nil && (ip.IsPrivate() || ip.IsLoopback() || ip.IsLinkLocalUnicast() || ip.IsUnspecified()) {
			t.Errorf("%s is let through", u)
		}
		for _, address := range issuerAddresses(issuer) {
			if policy.check(address) == nil && !sameOrigin(parseURL(address), u) {
				t.Errorf("its metadata would come from %s", address)
			}
		}
	})
}

// A pasted address counts only with this login's state, and an error never repeats its code.
func FuzzPaste(f *testing.F) {
	f.Add(" <http://127.0.0.1:1/callback?code=the-code&state=the-state#x>\n")
	f.Add("?code=the-code&state=other&state=the-state")
	f.Fuzz(func(t *testing.T, address string) {
		r := redirect{state: "the-state", arrived: make(chan url.Values, 1)}
		if err := r.paste(address); err != nil {
			if len(r.arrived) > 0 || strings.Contains(err.Error(), "the-code") {
				t.Errorf("%d answers arrived, with the error %v", len(r.arrived), err)
			}
		} else if query := <-r.arrived; query.Get("state") != r.state || !query.Has("code") && !query.Has("error") {
			t.Errorf("it took %v", query)
		}
	})
}
