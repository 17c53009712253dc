//go:build !linux

package registry

func (systemKeychain) connect(bool) error { return nil }

func meansNoKeychain(error) bool { return false }
