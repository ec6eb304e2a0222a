package webhook

import (
	"errors"
	"net/netip"
	"testing"

	"pgregory.net/rapid"
)

// These tests only classify addresses: none of them connects.

func TestCheckAddress(t *testing.T) {
	for want, addresses := range map[error][]string{
		nil: {"93.184.215.14", "172.32.0.1", "100.128.0.1", "2606:4700::1111", "::ffff:93.184.215.14", "64:ff9b::5db8:d70e"},
		errPrivate: {
			"127.0.0.1", "127.8.9.10", "::1", "::ffff:127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "100.64.0.1", "169.254.7.7", "0.1.2.3",
			"198.18.0.1", "255.255.255.255", "fd12::1", "fe80::1%eth0", "fec0::1", "2002:7f00:1::", "64:ff9b::a00:1", "64:ff9b:1::5db8:d70e", "2001::1",
		},
		errNever: {
			"169.254.169.254", "169.254.170.2", "169.254.0.23", "100.100.100.200", "168.63.129.16", "192.0.0.192", "fd00:ec2::254", "fd20:ce::254",
			"fe80::a9fe:a9fe%eth0", "::ffff:169.254.169.254", "64:ff9b::a9fe:a9fe", "2002:a9fe:a9fe::1", "::a9fe:a9fe", "0.0.0.0", "::", "224.0.0.1", "ff02::1",
		},
	} {
		for _, address := range addresses {
			addr := netip.MustParseAddr(address)
			if got := checkAddress(addr, false); !errors.Is(got, want) {
				t.Errorf("%s: %v, want %v", address, got, want)
			}
			if got := checkAddress(addr, true); (got != nil) != errors.Is(want, errNever) {
				t.Errorf("%s, with private addresses allowed: %v", address, got)
			}
		}
	}
}

func TestIPv6SpellingsGetTheVerdictOfTheirIPv4(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		part := rapid.SampledFrom([]byte{0, 1, 10, 16, 93, 100, 127, 168, 169, 172, 192, 200, 254})
		v4 := [4]byte(rapid.SliceOfN(part, 4, 4).Draw(t, "address"))
		allowPrivate := rapid.Bool().Draw(t, "allowPrivate")
		want := checkAddress(netip.AddrFrom4(v4), allowPrivate)
		for prefix, at := range map[string]int{"::ffff:0:0": 12, "64:ff9b::": 12, "2002::": 2} {
			v6 := netip.MustParseAddr(prefix).As16()
			copy(v6[at:], v4[:])
			if got := checkAddress(netip.AddrFrom16(v6), allowPrivate); !errors.Is(got, want) {
				t.Fatalf("%v: %v, want %v", netip.AddrFrom16(v6), got, want)
			}
		}
	})
}
