package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

const (
	timeout   = 15 * time.Second
	maxAnswer = 1 << 20
)

// Errors that a caller can give advice on.
var (
	ErrNoServer = errors.New("no admin listener answers")
	ErrToken    = errors.New("the admin token is missing or wrong")
)

// Client calls the key routes of a server or of a mounted dashboard.
type Client struct {
	base  *url.URL
	token string
}

// NewClient takes an address as a listener is given it, such as ":8090", or a
// URL. The token may be empty.
func NewClient(address, token string) (*Client, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("write an address such as 127.0.0.1:8090, or an http or https URL")
	}
	if host, _ := netip.ParseAddr(base.Hostname()); base.Hostname() == "" || host.IsUnspecified() {
		base.Host = net.JoinHostPort("127.0.0.1", base.Port())
	}
	return &Client{base, strings.TrimSpace(token)}, nil
}

// Peek returns a key's state.
func (c *Client) Peek(ctx context.Context, rule, key string) (Answer, error) {
	return c.ask(ctx, PeekPath, Question{Rule: rule, Key: key})
}

// Reset clears a key's state, and returns what that was.
func (c *Client) Reset(ctx context.Context, rule, key string) (Answer, error) {
	return c.ask(ctx, ResetPath, Question{Rule: rule, Key: key})
}

// A redirect would take the key, which may be a secret, somewhere else.
var client = http.Client{
	Timeout:       timeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (c *Client) ask(ctx context.Context, path string, q Question) (Answer, error) {
	body, _ := json.Marshal(q) // strings: cannot fail
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.base.JoinPath(path).String(), bytes.NewReader(body))
	if err != nil {
		return Answer{}, err
	}
	req.Header.Set("Content-Type", "application/json")
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	res, err := client.Do(req)
	if err != nil {
		return Answer{}, fmt.Errorf("%w at %s: %w", ErrNoServer, c.base.Host, errors.Unwrap(err))
	}
	defer res.Body.Close()
	var reply struct {
		Answer
		Detail string `json:"detail"`
	}
	err = json.NewDecoder(io.LimitReader(res.Body, maxAnswer)).Decode(&reply)
	switch {
	case res.StatusCode == http.StatusUnauthorized:
		return Answer{}, ErrToken
	case err == nil && res.StatusCode == http.StatusOK && len(reply.Limits) > 0:
		return reply.Answer, nil
	case err == nil && reply.Detail != "" && res.StatusCode != http.StatusNotFound:
		return Answer{}, errors.New(printable(reply.Detail))
	default:
		return Answer{}, fmt.Errorf("%w at %s: something else does, with status %d", ErrNoServer, c.base.Host, res.StatusCode)
	}
}
