package netbridge

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// handshakeWait is how long the bridge listens for a client, which may give up at that very moment.
const handshakeWait = 500 * time.Millisecond

type bridge struct {
	requests *net.UnixConn
	names    *names
	packets  *net.IPConn

	// mu guards attempts, which has those that were seen lately, and waiting, which counts those with no answer yet.
	mu       sync.Mutex
	attempts map[attempt]bool
	waiting  int
	// addressLocks lets one attempt at a time use an address and port.
	addressLocks [64]sync.Mutex
}

// Open sets up this process's empty network namespace, and serves it for as long as the process runs.
func Open(requests *os.File) (err error) {
	b := &bridge{names: newNames(), attempts: map[attempt]bool{}}
	if b.requests, err = fileConn[*net.UnixConn](requests); err != nil {
		return err
	}
	if err := routeToLoopback(); err != nil {
		return err
	}
	dns, err := withOptions(nil, unix.IP_TRANSPARENT, unix.IP_PKTINFO).ListenPacket(context.Background(), "udp4", ":53")
	if err != nil {
		return err
	}
	onlySYN := []bpf.Instruction{
		bpf.LoadMemShift{}, bpf.LoadIndirect{Off: tcpFlags, Size: 1}, bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: flagSYN | flagACK},
	}
	packets, err := withOptions(keepIf(onlySYN, flagSYN), unix.IP_HDRINCL).ListenPacket(context.Background(), "ip4:6", "")
	if err != nil {
		return err
	}
	b.packets = packets.(*net.IPConn)
	go b.serveNames(dns.(*net.UDPConn))
	go b.watch()
	return nil
}

// serveNames answers as whichever name server was asked.
func (b *bridge) serveNames(conn *net.UDPConn) {
	query, control := make([]byte, 1500), make([]byte, unix.CmsgSpace(unix.SizeofInet4Pktinfo))
	for {
		n, controlSize, _, from, err := conn.ReadMsgUDPAddrPort(query, control)
		if err != nil {
			continue
		}
		if reply := b.names.answer(query[:n]); reply != nil {
			_, _, _ = conn.WriteMsgUDPAddrPort(reply, control[:controlSize], from)
		}
	}
}

func (b *bridge) watch() {
	packet := make([]byte, 1<<16)
	for {
		n, _, _, _, err := b.packets.ReadMsgIP(packet, nil)
		if err != nil {
			continue
		}
		if a, syn, ok := parseSYN(packet[:n]); ok && b.begin(a) {
			go b.answer(a, syn)
		}
	}
}

// begin is false for a SYN that is repeated, by the kernel or by the bridge, and while too many wait.
func (b *bridge) begin(a attempt) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, known := b.attempts[a]; known || b.waiting == maxWaiting {
		return false
	}
	b.attempts[a] = true
	b.waiting++
	return true
}

// end remembers the attempt a little longer, since the bridge has yet to see the copy that it sent.
func (b *bridge) end(a attempt) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting--
	time.AfterFunc(handshakeWait, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.attempts, a)
	})
}

func (b *bridge) answer(a attempt, syn []byte) {
	defer b.end(a)
	if b.isServedInside(a.to) {
		return
	}
	outside, err := request(b.requests, b.names.target(a.to))
	if err == nil {
		var inside *net.TCPConn
		if inside, err = b.accept(a, syn); err == nil {
			go relay(inside, outside)
			return
		}
		_ = outside.Close()
	}
	_ = b.send(a.reset())
}

func (b *bridge) lockAddress(at netip.AddrPort) (release func()) {
	lock := &b.addressLocks[(int(at.Port())+int(at.Addr().As4()[3]))%len(b.addressLocks)]
	lock.Lock()
	return lock.Unlock
}

// isServedInside reports whether one of the server's own processes listens there.
func (b *bridge) isServedInside(at netip.AddrPort) bool {
	if !at.Addr().IsLoopback() && at.Addr() != ownAddress {
		return false
	}
	defer b.lockAddress(at)()
	return errors.Is(tryBind(at, true), unix.EADDRINUSE)
}

// hasGivenUp reports whether the client has closed its socket, as many do while the user is asked.
func (a attempt) hasGivenUp() bool {
	return tryBind(netip.AddrPortFrom(netip.IPv4Unspecified(), a.from.Port()), false) == nil
}

// tryBind fails with EADDRINUSE if a socket has that address. With reuse, one that a listener has left does not count.
func tryBind(at netip.AddrPort, reuse bool) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if reuse {
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
	}
	return unix.Bind(fd, &unix.SockaddrInet4{Addr: at.Addr().As4(), Port: int(at.Port())})
}

func (b *bridge) send(packet []byte) error {
	_, err := b.packets.WriteToIP(packet, &net.IPAddr{IP: loopback.AsSlice()})
	return err
}

// accept listens just long enough for that one client, so that the port stays free for the server's own use.
func (b *bridge) accept(a attempt, syn []byte) (*net.TCPConn, error) {
	defer b.lockAddress(a.to)()
	if a.hasGivenUp() {
		return nil, net.ErrClosed
	}
	config := withOptions(keepIf([]bpf.Instruction{bpf.LoadAbsolute{Size: 2}}, uint32(a.from.Port())), unix.IP_TRANSPARENT)
	config.SetMultipathTCP(false)
	opened, err := config.Listen(context.Background(), "tcp4", a.to.String())
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	listener := opened.(*net.TCPListener)
	if err := errors.Join(b.send(ipPacket(a.from.Addr(), a.to.Addr(), syn)), listener.SetDeadline(time.Now().Add(handshakeWait))); err != nil {
		return nil, err
	}
	return listener.AcceptTCP()
}

// relay copies both ways, and passes on an end of input or a failure.
func relay(inside, outside *net.TCPConn) {
	var copying sync.WaitGroup
	for from, to := range map[*net.TCPConn]*net.TCPConn{inside: outside, outside: inside} {
		copying.Go(func() {
			// The wrappers keep Go from using splice, which holds a large pipe for as long as a connection lasts. A few
			// dozen use up the user's allowance, and then all their new pipes are tiny.
			if _, err := io.Copy(struct{ io.Writer }{to}, struct{ io.Reader }{from}); err != nil {
				// A reset, so that half an answer is not taken for a whole one.
				_, _ = to.SetLinger(0), to.Close()
			}
			_ = to.CloseWrite()
		})
	}
	copying.Wait()
	_, _ = inside.Close(), outside.Close()
}

// keepIf completes a filter that keeps the packets for which load gives that value.
func keepIf(load []bpf.Instruction, value uint32) []bpf.Instruction {
	return append(load, bpf.JumpIf{Cond: bpf.JumpEqual, Val: value, SkipFalse: 1}, bpf.RetConstant{Val: 1<<31 - 1}, bpf.RetConstant{})
}

// withOptions turns on options of the IP level, and attaches the filter unless it is nil.
func withOptions(filter []bpf.Instruction, options ...int) *net.ListenConfig {
	return &net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error {
		program, err := bpf.Assemble(filter)
		controlErr := raw.Control(func(fd uintptr) {
			for _, option := range options {
				err = errors.Join(err, unix.SetsockoptInt(int(fd), unix.SOL_IP, option, 1))
			}
			if len(program) > 0 {
				attached := unix.SockFprog{Len: uint16(len(program)), Filter: (*unix.SockFilter)(unsafe.Pointer(&program[0]))}
				err = errors.Join(err, unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &attached))
			}
		})
		return errors.Join(controlErr, err)
	}}
}
