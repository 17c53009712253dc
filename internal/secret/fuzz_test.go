package secret

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// Wherever a token is in a definition that is to be committed, it is found, and the report does not repeat it.
func FuzzLeaks(f *testing.F) {
	f.Add(`{"a":[1,{"default":"see @ here"}]}`)
	f.Add(`{"@":{"password":"@"}}`)
	const token = "ghp_" + "k3Jd8sLq0Zx7Vb2Nm5Rt9Yw4Hc6Pf1Ga8Ue3"
	f.Fuzz(func(t *testing.T, template string) {
		var value any
		if json.Unmarshal([]byte(strings.ReplaceAll(template, "@", " "+token+" ")), &value) != nil {
			return
		}
		data, _ := json.Marshal(value)
		leaks := Leaks(data, nil)
		if strings.Contains(string(data), token) && len(leaks) == 0 || strings.Contains(fmt.Sprint(leaks), token) {
			t.Errorf("in %s it found %q", data, leaks)
		}
	})
}
