package main

import (
	"log/slog"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/envoy"
)

type envoyFlags struct {
	config, grpc string
	options      envoy.Options
	tls          envoy.GRPCOptions
}

func (f *envoyFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.config, "envoy-config", "", "`path` of an envoyproxy/ratelimit file, or a directory of them")
	flags.BoolVar(&f.options.Shadow, "envoy-shadow", false, "count Envoy's requests, but answer OK to all")
	addMergeDomains(cmd, &f.options)
	flags.BoolVar(&f.options.Headers, "envoy-headers", false, "have Envoy add RateLimit-Limit, -Remaining and -Reset to responses")
	flags.BoolVar(&f.options.Metadata, "envoy-metadata", false, "give Envoy dynamic metadata with each answer")
	flags.StringVar(&f.grpc, "grpc", "", "`address` of Envoy's rate limit service, such as 127.0.0.1:8081")
	flags.StringVar(&f.tls.CertFile, "grpc-cert", "", "PEM `file` of the certificate for TLS on --grpc")
	flags.StringVar(&f.tls.KeyFile, "grpc-key", "", "PEM `file` of its private key")
	flags.StringVar(&f.tls.ClientCAFile, "grpc-client-ca", "", "PEM `file` of the authorities that must have signed a caller's certificate")
	flags.StringVar(&f.tls.ClientSAN, "grpc-client-san", "", "`name` that a caller's certificate must have")
}

func addMergeDomains(cmd *cobra.Command, options *envoy.Options) {
	cmd.Flags().BoolVar(&options.MergeDomains, "envoy-merge-domains", false, "let several Envoy files add to one domain")
}

// check refuses flags that would have no effect.
func (f *envoyFlags) check(cmd *cobra.Command, proxying bool) (err error) {
	if proxying && f.config != "" && f.grpc == "" {
		return usagef("with --upstream, --envoy-config needs --grpc, since the proxy serves no /json")
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		switch name := flag.Name; {
		case flag.Value.String() == flag.DefValue:
		case strings.HasPrefix(name, "grpc-") && f.grpc == "":
			err = usagef("--%s needs --grpc", name)
		case (name == "grpc" || strings.HasPrefix(name, "envoy-")) && f.config == "":
			err = usagef("--%s needs --envoy-config", name)
		}
	})
	switch tls := f.tls; {
	case err != nil:
		return err
	case (tls.CertFile == "") != (tls.KeyFile == ""):
		return usagef("--grpc-cert and --grpc-key go together")
	case tls.ClientCAFile != "" && tls.CertFile == "":
		return usagef("--grpc-client-ca needs --grpc-cert and --grpc-key")
	case tls.ClientSAN != "" && tls.ClientCAFile == "":
		return usagef("--grpc-client-san needs --grpc-client-ca")
	default:
		return nil
	}
}

// load returns nil without --envoy-config.
func (f *envoyFlags) load(store weir.Store, logger *slog.Logger, m *monitor) (*envoy.Service, error) {
	if f.config == "" {
		return nil, nil
	}
	o := f.options
	o.Store, o.Logger, o.Observer, o.OnReload = store, logger, m.observer, m.metrics.ReloadObserver("envoy")
	service, err := envoy.Load(f.config, o)
	if err != nil {
		return nil, err
	}
	return service, m.registry.Register(service)
}
