package main

import (
	"fmt"

	"github.com/weir/weir/bench/envoy"
)

func envoyRows(*bed) (rows []row) {
	for _, protocol := range []string{"gRPC", "JSON"} {
		for _, descriptors := range []int{1, 3} {
			r := row{name: protocol + ", " + plural(descriptors, "descriptor"), unit: cpuTime, target: 2, rounds: 3}
			for _, name := range []string{envoy.Weir, envoy.Upstream} {
				r.contestants = append(r.contestants, contestant{name, func() (res result) {
					within(func(b *bed) {
						figures := envoy.Trial(b, name, protocol, descriptors, 40_000)
						res = result{float64(figures.CPU), fmt.Sprintf("p99 %.1f ms", figures.P99.Seconds()*1e3)}
					})
					return res
				}})
			}
			rows = append(rows, r)
		}
	}
	return rows
}
