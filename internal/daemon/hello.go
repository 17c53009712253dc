// Package daemon keeps one host per home folder in the background and connects clients to it.
//
// It knows nothing about what a host does: a Handler serves each stream.
package daemon

import (
	"bytes"
	"context"
	"encoding/json"
	"io"

	"mcp-companion/internal/sys/environ"
	"mcp-companion/internal/sys/proc"
)

// Kind is the protocol of a stream.
type Kind string

// The kinds of stream.
const (
	Editor Kind = "editor"
	Agent  Kind = "agent"

	kindStop Kind = "stop"
)

// Mode says how a stream is to be served. A host refuses a mode with a field that it does not know, so a new field
// must be left out when it is zero.
type Mode struct {
	Kind      Kind   `json:"kind"`
	Serve     bool   `json:"serve,omitzero"`
	NoOverlay bool   `json:"noOverlay,omitzero"`
	Only      string `json:"only,omitzero"`
	// These are sent whenever their flags are given, even with the default value, so that no older host serves the stream.
	Approvals string `json:"approvals,omitzero"`
	Client    string `json:"client,omitzero"`
	Tools     string `json:"tools,omitzero"`
}

// Stream is what a client brings to the host.
type Stream struct {
	Dir     string
	Env     environ.Env
	Process proc.Attributes
	Mode    Mode
}

// Handler serves one stream until conn ends. The client is given its error.
type Handler func(ctx context.Context, stream Stream, conn io.ReadWriteCloser) error

// clientHello is a client's first line, and hostHello the reply. Every version must understand every other's, so these
// types only gain optional fields, and the verdicts and the stop kind never change.
type clientHello struct {
	Version string `json:"version"`
	// Project and Environment are bytes because paths and values need not be UTF-8.
	Project     []byte          `json:"project"`
	Environment [][]byte        `json:"environment"`
	Mode        json.RawMessage `json:"mode"`
	// Process is absent before version 0.2.0.
	Process proc.Attributes `json:"process,omitzero"`
}

type hostHello struct {
	Version string  `json:"version"`
	PID     int     `json:"pid"`
	Verdict verdict `json:"verdict"`
	// Pipes is set if the stream uses the pipes that came with the hello, not the socket.
	Pipes bool `json:"pipes,omitzero"`
}

type verdict string

const (
	// accepted: the stream follows.
	accepted verdict = "accepted"
	// leaving: the host is shutting down; start another.
	leaving verdict = "leaving"
	// incompatible: the host keeps running but cannot serve this client, which needs a second host.
	incompatible verdict = "incompatible"
)

func newHello(version string, stream Stream) clientHello {
	h := clientHello{Version: version, Project: []byte(stream.Dir), Environment: [][]byte{}, Process: stream.Process}
	for _, pair := range stream.Env.Pairs() {
		h.Environment = append(h.Environment, []byte(pair))
	}
	h.Mode, _ = json.Marshal(stream.Mode)
	return h
}

// stream also reports whether this version understands all of the mode.
func (h clientHello) stream() (stream Stream, understood bool) {
	pairs := make([]string, len(h.Environment))
	for i, pair := range h.Environment {
		pairs[i] = string(pair)
	}
	stream = Stream{Dir: string(h.Project), Env: environ.New(pairs), Process: h.Process}
	decoder := json.NewDecoder(bytes.NewReader(h.Mode))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&stream.Mode)
	return stream, err == nil && (stream.Mode.Kind == Editor || stream.Mode.Kind == Agent)
}
