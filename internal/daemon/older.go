package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
)

const (
	// kindProbe is a kind of stream that no host serves. Each still answers with its version.
	kindProbe Kind = "probe"
	// probeTimeout is short because the caller may hold a lock that others wait for.
	probeTimeout = 3 * time.Second
)

// CheckNoneOlder fails if a host of a version before minimum serves the home, or one that does not answer. A host
// that is older than the client and idle leaves when asked, as for any newer client, and does not count.
func (c Client) CheckNoneOlder(ctx context.Context, minimum *semver.Version) error {
	run := runDirOf(c.Home)
	entries, err := os.ReadDir(string(run))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot tell which hosts are running: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	for _, entry := range entries {
		if slot, ok := strings.CutSuffix(entry.Name(), socketSuffix); ok {
			if err := c.checkSlot(ctx, run, slot, minimum); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c Client) checkSlot(ctx context.Context, run runDir, slot string, minimum *semver.Version) error {
	other, found, err := c.otherVersionAt(ctx, run, slot)
	if !found {
		return err
	}
	if version, err := semver.NewVersion(other.Version); err == nil && !version.LessThan(minimum) {
		return nil
	}
	return fmt.Errorf("a host of version %s is running (pid %d): close the editors and agents that use it, run `mcp-companion stop`, and try again",
		other.Version, other.PID)
}

func (c Client) reportMainHost(ctx context.Context, run runDir) {
	if c.OnBeside == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if other, found, _ := c.otherVersionAt(ctx, run, mainSlot); found {
		c.OnBeside(other.Version, other.PID)
	}
}

// otherVersionAt finds the host at a slot, if its version is not the client's and it stays.
func (c Client) otherVersionAt(ctx context.Context, run runDir, slot string) (answer hostHello, found bool, err error) {
	socket, err := run.dial(slot)
	if err != nil {
		return answer, false, nil // The socket is stale.
	}
	defer socket.Close()
	pid, err := checkPeer(socket)
	if err != nil {
		return answer, false, err
	}
	if _, answer, err = handshake(ctx, socket, newHello(c.Version, Stream{Mode: Mode{Kind: kindProbe}})); err != nil {
		return answer, false, fmt.Errorf("a host (pid %d) does not say which version it is: run `mcp-companion stop`, and try again", pid)
	}
	answer.PID = pid
	return answer, answer.Verdict != leaving && answer.Version != c.Version, nil
}
