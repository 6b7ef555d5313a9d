package door

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/weir/weir"
)

// A rule keyed by something that a request supplies has three sorts of key,
// which never meet: a value as it is, "id:…" for a value that is not shown,
// and "ip:…" for a client that supplied none.

// maxPlainKey keeps long values out of logs, receipts and dashboards.
const maxPlainKey = 128

// ValueKey is the key for a value that may be shown.
func ValueKey(value string) string {
	if len(value) > maxPlainKey || strings.HasPrefix(value, "id:") || strings.HasPrefix(value, "ip:") {
		return weir.SecretKey(value)
	}
	return value
}

// AddressKey is the key for a client that supplied no value.
func AddressKey(clientKey string) string { return "ip:" + clientKey }

// Single returns the one value that a header or field has, or "" if it has
// none. Different values are a 400, since the application might read another
// than the one that was limited.
func Single(what string, values []string) (string, error) {
	if len(values) == 0 {
		return "", nil
	}
	for _, v := range values[1:] {
		if v != values[0] {
			return "", &RequestError{http.StatusBadRequest, fmt.Sprintf("%s was given more than once, with different values", what)}
		}
	}
	return values[0], nil
}

// HeaderKey is the key for a header whose value may be a secret, or "" if it
// has none.
func HeaderKey(what string, values []string) (string, error) {
	value, err := Single(what, values)
	if value == "" {
		return "", err
	}
	return weir.SecretKey(value), nil
}
