package policy

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/door"
)

// appendJSON appends the values of a field if body is a JSON object.
func appendJSON(values []string, body string, s *source) (_ []string, isJSON bool, err error) {
	if isWide(body) && strings.Contains(body, "{") {
		return nil, false, errEncoded
	}
	text := strings.TrimSpace(body)
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "/") { // a comment, to some
		return values, false, nil
	}
	if json.Valid([]byte(text)) {
		values, err = appendMembers(values, text, s.name, s)
		return values, true, err
	}
	// Lenient parsers take comments, single quotes, NaN and trailing text, so a
	// broken body passes only if the field cannot be in it.
	leaf := s.name[strings.LastIndexByte(s.name, '.')+1:]
	if strings.Contains(text, `\`) || strings.Contains(foldAccount(text), foldAccount(leaf)) {
		return nil, false, &door.RequestError{Status: http.StatusBadRequest, Detail: "The request's body is not valid JSON."}
	}
	return values, false, nil
}

// appendMembers appends every value at a dotted path in a valid object, repeated
// and differently cased members too, where a decoder would pick one.
func appendMembers(values []string, object, path string, s *source) ([]string, error) {
	decoder := json.NewDecoder(strings.NewReader(object))
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		var raw json.RawMessage
		token, _ := decoder.Token()
		key, _ := token.(string)
		if err = decoder.Decode(&raw); err != nil {
			break
		}
		first, rest, nested := strings.Cut(path, ".")
		switch {
		case isParameter(key, path):
			values, err = appendScalar(values, raw, s)
		case nested && raw[0] == '{' && isParameter(key, first):
			values, err = appendMembers(values, string(raw), rest, s)
		}
	}
	return values, err
}

func appendScalar(values []string, raw json.RawMessage, s *source) ([]string, error) {
	text := string(raw)
	switch raw[0] {
	case '{', '[':
		return nil, &door.RequestError{Status: http.StatusBadRequest, Detail: s.what + " must be a string or a number"}
	case 'n':
		return values, nil
	case '"':
		_ = json.Unmarshal(raw, &text) // known to be valid
	default:
		// 1e3 and 1000.0 are 1000. Whole numbers keep all their digits.
		if n, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, ".eE") {
			text = strconv.FormatFloat(n, 'f', -1, 64)
		}
	}
	return append(values, text), nil
}
