package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"
)

// bed lets a program use the tests' ways of starting servers.
type bed struct {
	testing.TB // the methods not defined below are never called
	cleanups   []func()
}

func within(run func(*bed)) {
	b := &bed{}
	defer func() {
		for _, cleanup := range slices.Backward(b.cleanups) {
			cleanup()
		}
	}()
	run(b)
}

func (b *bed) Helper()                           {}
func (b *bed) Failed() bool                      { return false }
func (b *bed) Context() context.Context          { return context.Background() }
func (b *bed) Cleanup(f func())                  { b.cleanups = append(b.cleanups, f) }
func (b *bed) Fatal(args ...any)                 { panic(fmt.Sprint(args...)) }
func (b *bed) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

func (b *bed) TempDir() string {
	dir := made(os.MkdirTemp("", "weir-bench-"))
	b.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
