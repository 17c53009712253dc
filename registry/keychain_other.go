//go:build !linux

package registry

func (systemKeychain) connect(bool) error { return nil }

func (systemKeychain) isAbsent() bool { return false }
