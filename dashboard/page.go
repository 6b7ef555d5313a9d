package dashboard

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
)

var (
	//go:embed web/page.html
	pageHTML string
	//go:embed web/style.css
	styleCSS string
	//go:embed web/text.js
	textJS string
	//go:embed web/chart.js
	chartJS string
	//go:embed web/keys.js
	keysJS string
	//go:embed web/app.js
	appJS string
)

// page is one document with its style and script inside, so that it works
// under any prefix, and can ask for the token without a route that needs none.
var page = sync.OnceValues(func() (html, policy string) {
	// Browsers hash what they parsed, which has no CR however this was checked out.
	lines := strings.NewReplacer("\r\n", "\n").Replace
	style, script := lines(styleCSS), lines(textJS+chartJS+keysJS+appJS)
	html = strings.NewReplacer("/*style*/", style, "/*script*/", script).Replace(pageHTML)
	policy = fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; connect-src 'self'; img-src data:; "+
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
		hashSource(style), hashSource(script))
	return html, policy
})

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func writePage(w http.ResponseWriter, status int) {
	html, policy := page()
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", policy)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, html) // fails only if the client has gone
}
