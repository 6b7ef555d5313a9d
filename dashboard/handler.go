package dashboard

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/door"
)

const overviewPath = "/v1/overview"

type handler struct {
	*Dashboard
	access  Access
	sources []Source
}

// ServeHTTP routes by the end of the path, so that the prefix does not matter.
func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	path := r.URL.Path
	forPage := path == "" || strings.HasSuffix(path, "/")
	if refused := h.access.refusal(r, forPage); refused != nil {
		refuse(w, refused, forPage)
		return
	}
	switch {
	case forPage:
		if takes(w, r, http.MethodGet) {
			writePage(w, http.StatusOK)
		}
	case strings.HasSuffix("/"+path, overviewPath):
		answer(w, r, http.MethodGet, h.overview)
	case strings.HasSuffix("/"+path, admin.PeekPath):
		answer(w, r, http.MethodPost, h.peek)
	case strings.HasSuffix("/"+path, admin.ResetPath):
		answer(w, r, http.MethodPost, h.reset)
	default:
		door.Problem(w, http.StatusNotFound,
			"The dashboard's address ends in a slash. The key routes are POST "+admin.PeekPath+" and POST "+admin.ResetPath+".")
	}
}

func refuse(w http.ResponseWriter, refused *door.RequestError, forPage bool) {
	if refused.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="weir"`)
		if forPage { // it holds no data, and asks for the token
			writePage(w, refused.Status)
			return
		}
	}
	door.Fail(w, refused)
}

// takes reports whether r has the method, and otherwise answers it.
func takes(w http.ResponseWriter, r *http.Request, method string) bool {
	if r.Method == method || r.Method == http.MethodHead && method == http.MethodGet {
		return true
	}
	w.Header().Set("Allow", method)
	door.Problem(w, http.StatusMethodNotAllowed, "Use "+method+".")
	return false
}

func answer[T any](w http.ResponseWriter, r *http.Request, method string, route func(*http.Request) (T, error)) {
	if !takes(w, r, method) {
		return
	}
	body, err := route(r)
	if err != nil {
		door.Fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}

// rules returns the rules in force, and what was seen of them by name.
func (h *handler) rules() ([]Rule, map[string]*activity) {
	var rules []Rule
	for _, source := range h.sources {
		if source != nil {
			rules = append(rules, source()...)
		}
	}
	activities := h.activity.All()
	for i, rule := range rules {
		if a := activities[rule.Name]; rule.plain && a != nil {
			rules[i].Shadow, rules[i].Keys = a.shadow.Load(), spellings(a.masked.Load())
		}
	}
	return rules, activities
}
