package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"
)

var openAPI = sync.OnceValues(func() (*jsonschema.Compiler, error) {
	text, readErr := os.ReadFile("../../docs/openapi.yaml")
	var tree any
	yamlErr := yaml.Unmarshal(text, &tree)
	text, encodeErr := json.Marshal(tree)
	// The file leaves room for new fields in answers; the test leaves none.
	text = bytes.ReplaceAll(text, []byte(`"required":["allowed"`), []byte(`"additionalProperties":false,"required":["allowed"`))
	document, jsonErr := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	compiler := jsonschema.NewCompiler()
	return compiler, errors.Join(readErr, yamlErr, encodeErr, jsonErr, compiler.AddResource("openapi", document))
})

// described checks an answer, and a request that was understood, against the OpenAPI file.
func described(t testing.TB, path, request string, w *httptest.ResponseRecorder) {
	t.Helper()
	operation := "/paths/" + strings.ReplaceAll(path, "/", "~1") + "/post"
	response := "/components/responses/Problem"
	if w.Code == http.StatusOK || w.Code == http.StatusTooManyRequests {
		response = operation + "/responses/" + strconv.Itoa(w.Code)
		conforms(t, operation+"/requestBody", "application/json", request)
	}
	conforms(t, response, w.Header().Get("Content-Type"), w.Body.String())
}

func conforms(t testing.TB, pointer, contentType, body string) {
	t.Helper()
	compiler, err := openAPI()
	if err != nil {
		t.Fatal(err)
	}
	schema, err := compiler.Compile("openapi#" + pointer + "/content/" + strings.ReplaceAll(contentType, "/", "~1") + "/schema")
	if err != nil {
		t.Fatal(err)
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(body))
	if err = errors.Join(err, schema.Validate(value)); err != nil {
		t.Errorf("%s: %v", body, err)
	}
}

func TestOpenAPIAnswerIsClosedInTests(t *testing.T) {
	compiler, err := openAPI()
	if err != nil {
		t.Fatal(err)
	}
	if schema, err := compiler.Compile("openapi#/components/schemas/Answer"); err != nil || schema.AdditionalProperties != false {
		t.Errorf("a field that the file lacks would go unnoticed: %v", err)
	}
}
