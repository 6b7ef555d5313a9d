package policy

import "github.com/weir/weir/internal/yamlfile"

// These types are the file's grammar. schema.json is generated from them: doc is
// a field's description, and is names the shape of its values.

type text = yamlfile.Text

type fileSpec struct {
	yamlfile.Pos   `yaml:"-"`
	TrustedProxies []text       `yaml:"trusted_proxies" doc:"Addresses or networks of the proxies that may name the client."`
	ClientIPHeader text         `yaml:"client_ip_header" doc:"The header in which trusted proxies name the client. The default is X-Forwarded-For."`
	IPv6Prefix     text         `yaml:"ipv6_prefix" is:"integer" doc:"How many leading bits of an IPv6 address make one client. The default is 64."`
	MaxBodyBytes   text         `yaml:"max_body_bytes" is:"integer" doc:"The largest body that a form: or json: key is read from. The default is 65536."`
	Exempt         []exemptSpec `yaml:"exempt" doc:"Client addresses, networks or matches to which no rule applies."`
	Rules          []ruleSpec   `yaml:"rules,required" doc:"Every rule that matches a request applies, all or nothing."`
}

type matchSpec struct {
	yamlfile.Pos `yaml:"-"`
	Path         []text                   `yaml:"path" doc:"Paths, in which * matches anything. /api/* includes /api."`
	Method       []text                   `yaml:"method" doc:"Methods. GET includes HEAD."`
	Host         []text                   `yaml:"host" doc:"Host names without a port, in which * matches anything."`
	Header       []yamlfile.Entry[[]text] `yaml:"header" is:"any" doc:"Header names and their values, in which * matches anything."`
}

// exemptSpec is an address or network, or else a match.
type exemptSpec struct {
	Short     text `yaml:"-"`
	matchSpec `yaml:",inline"`
}

type ruleSpec struct {
	yamlfile.Pos `yaml:"-"`
	Name         text                       `yaml:"name,required" is:"any" doc:"Names the rule in headers, metrics and the store. A new name starts afresh."`
	Match        []matchSpec                `yaml:"match" doc:"The requests that the rule applies to. The default is all."`
	Except       []matchSpec                `yaml:"except" doc:"Requests that the rule leaves alone."`
	Key          []text                     `yaml:"key" is:"key" doc:"What gets a limit of its own. The default is ip."`
	Limit        text                       `yaml:"limit,required" is:"limit" doc:"A count and a period, such as 100/min or 5/15m; a bare count for concurrency; or unlimited."`
	Algorithm    text                       `yaml:"algorithm" is:"algorithm" doc:"How use is counted. The default is token_bucket."`
	Burst        text                       `yaml:"burst" is:"integer" doc:"What a token bucket holds. The default is the limit's count."`
	Zone         text                       `yaml:"zone" doc:"A time zone, such as Europe/Berlin. Days, weeks and months then begin at its midnight."`
	Cost         text                       `yaml:"cost" is:"integer" doc:"What a request spends. The default is 1."`
	CountStatus  []text                     `yaml:"count_status" is:"integer" doc:"Charge only responses with these statuses."`
	Lockout      text                       `yaml:"lockout" doc:"Shut a key out for this long at its first denial, such as 1h."`
	Plans        plansSpec                  `yaml:"plans" doc:"Other limits, chosen by the client's plan."`
	Overrides    []yamlfile.Entry[tierSpec] `yaml:"overrides" doc:"Other limits for single keys, each given as it is or as sha256:HEX."`
	Shadow       text                       `yaml:"shadow" is:"boolean" doc:"Count and report, but never deny."`
	Reveal       text                       `yaml:"reveal" is:"boolean" doc:"Store and show header, cookie, query and body values as they are."`
	APIOnly      text                       `yaml:"api_only" is:"boolean" doc:"Match no request; the rule is asked for by name."`
}

type plansSpec struct {
	yamlfile.Pos `yaml:"-"`
	From         text                       `yaml:"from" doc:"Where a request's plan is: header:NAME, set by a trusted proxy, or value:NAME."`
	Limits       []yamlfile.Entry[tierSpec] `yaml:"limits,required" doc:"Plans and their limits. Any other plan gets the rule's limit."`
}

// tierSpec is a limit, alone or with a burst.
type tierSpec struct {
	yamlfile.Pos `yaml:"-"`
	Short        text `yaml:"-" is:"limit"`
	Limit        text `yaml:"limit,required" is:"limit" doc:"A count and a period, such as 1000/min."`
	Burst        text `yaml:"burst" is:"integer" doc:"What the token bucket holds. The default is the limit's count."`
}
